// Conveniences only: every page works without this file.

const announce = (words) => (document.getElementById("announcer").textContent = words);

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

// Asks for the page that the form or link would open, and takes its #results. A newer request cancels an older one.
let pending;
async function showResults(url) {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  try {
    const response = await fetch(url, { signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("results");
    if (!fresh) return location.assign(url); // signed out, or an error page
    document.getElementById("results").replaceWith(fresh);
    history.replaceState(null, "", url);
    announce(fresh.dataset.summary);
  } catch (error) {
    if (!signal.aborted) announce("The gateway did not answer. Press Enter to try again.");
  }
}

for (const form of document.querySelectorAll("form[data-live]")) {
  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => showResults(`${form.action}?${new URLSearchParams(new FormData(form))}`), 120);
  });
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.firstChild.textContent = announce("Copied");
  setTimeout(() => (button.firstChild.textContent = "Copy"), 1500);
});

// A new connector's key follows its name, until the person types a key of their own.
for (const key of document.querySelectorAll("[data-follows]")) {
  const name = key.form.elements[key.dataset.follows];
  const follow = () => (key.value = (name.value.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-").slice(0, 64));
  if (!key.value) name.addEventListener("input", follow);
  key.addEventListener("input", () => name.removeEventListener("input", follow));
}

// A second click must not run a tool, or make a key, twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
  setTimeout(() => (event.target.ariaBusy = null), 30_000);
});
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

// While something syncs or waits, the page reloads once that changes, unless the person has begun to use it.
async function awaitSync(seconds) {
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  if (isInUse || Date.now() > giveUpAt) return;
  const text = await fetch(location.href).then((response) => response.text(), () => null);
  const fresh = text && new DOMParser().parseFromString(text, "text/html");
  if (!fresh || syncState(fresh) === syncState(document)) awaitSync(Math.min(seconds * 1.3, 5));
  else if (!isInUse) location.reload();
}
const syncState = (root) => root.querySelector("[data-syncing]")?.dataset.syncing;
const giveUpAt = Date.now() + 15 * 60_000;
let isInUse = false;
for (const kind of ["input", "toggle", "submit"]) {
  document.addEventListener(kind, ({ target }) => (isInUse ||= target.tagName !== "DETAILS"), true);
}
if (document.querySelector("[data-syncing]")) awaitSync(0.5);

// Browsers offer the clipboard only over HTTPS and on localhost.
document.documentElement.classList.toggle("can-copy", Boolean(navigator.clipboard));
showLocalTimes(document);
