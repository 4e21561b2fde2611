// Conveniences only: every page works without this file.

const announce = (words) => (document.getElementById("announcer").textContent = words);

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

function replacePart(part, fresh) {
  showLocalTimes(fresh);
  part.replaceWith(fresh);
}

// Asks for the page that the form would open, and takes its #results. A newer request cancels an older one.
let pending;
async function showResults(url) {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  const results = () => document.getElementById("results");
  try {
    const fresh = (await fetchPage(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(30_000)]) })).getElementById("results");
    if (!fresh) return location.assign(url); // signed out, or an error page
    replacePart(results(), fresh);
    history.replaceState(null, "", url);
    announce(fresh.dataset.summary);
  } catch (error) {
    if (signal.aborted) return;
    const textContent = "The gateway did not answer, so there are no results. Type on, or press Enter, to try again.";
    results().replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent }));
  }
}

let typingTimer;
document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("[data-live]")) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => showResults(`${form.action}?${new URLSearchParams(new FormData(form))}`), 120);
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.firstChild.textContent = announce("Copied");
  setTimeout(() => (button.firstChild.textContent = "Copy"), 1500);
});

// A new connector's key follows its name, until the person types a key of their own.
const LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" }; // that have no accent to drop
function keyFor(name) {
  const plain = name.normalize("NFKD").toLowerCase().replace(/[\p{M}'’]/gu, "").replace(/./gu, (letter) => LETTERS[letter] ?? letter);
  return (plain.match(/[a-z0-9]+/g) ?? []).join("-").slice(0, 64);
}
for (const key of document.querySelectorAll("[data-follows]")) {
  const name = key.form.elements[key.dataset.follows];
  const follow = () => (key.value = keyFor(name.value));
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

// A form that was refused is the answer to a POST. Reload and Back then lead to the form's own page, and send nothing.
const wasPosted = "posted" in document.body.dataset;
if (wasPosted && document.referrer.startsWith(`${location.origin}/`)) history.replaceState(null, "", document.referrer);

// While something syncs or waits, the page reloads once that changes. If that would lose what the person has typed,
// or an error that they are reading, only the parts that show the state are replaced.
let isInUse = wasPosted;
for (const kind of ["input", "toggle", "submit"]) {
  document.addEventListener(kind, ({ target }) => (isInUse ||= target.tagName !== "DETAILS"), true);
}
async function followChanges() {
  const { dataset } = document.body;
  const giveUpAt = Date.now() + 15 * 60_000;
  for (let seconds = 0.5; "waitsFor" in dataset && Date.now() < giveUpAt; seconds = Math.min(seconds * 1.3, 3)) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    const fresh = await fetchPage(location.href).catch(() => null);
    const isBusy = document.querySelector(":popover-open, [aria-busy]");
    if (!fresh || isBusy || fresh.body.dataset.waitsFor === dataset.waitsFor) continue;
    if (!isInUse) return location.reload();
    for (const part of document.querySelectorAll("[data-part]")) {
      const freshPart = fresh.getElementById(part.id);
      if (freshPart && !part.querySelector("input:focus")) replacePart(part, freshPart);
    }
    if ("waitsFor" in fresh.body.dataset) dataset.waitsFor = fresh.body.dataset.waitsFor;
    else delete dataset.waitsFor;
  }
}
followChanges();

document.querySelector("[aria-invalid]")?.focus();

// Browsers offer the clipboard only over HTTPS and on localhost.
document.documentElement.classList.toggle("can-copy", Boolean(navigator.clipboard));
showLocalTimes(document);
