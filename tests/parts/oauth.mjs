// oidc-provider on loopback, for tests/parts/oauth.py. It prints its issuer, and ends when its input closes.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../.tools/npm/", import.meta.url));
const { default: Provider } = await import(pathToFileURL(require.resolve("oidc-provider")));

const options = JSON.parse(process.argv[2]);
const state = { accessSeconds: 3600, down: false, claims: options.claims, refreshes: 0, revocations: 0, registrations: 0 };

const server = createServer();
await new Promise((resolve) => server.listen(JSON.parse(process.argv[2]).port, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;

const grants = new Map();
const provider = new Provider(issuer, {
  clients: options.clients,
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["for tests only"] },
  scopes: ["openid", "offline_access", "mcp"],
  claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  conformIdTokenClaims: false,
  clockTolerance: 0,
  findAccount: (_, login) => ({
    accountId: login,
    claims: () => ({ sub: login, email: login, email_verified: true, ...state.claims[login] }),
  }),
  features: {
    registration: { enabled: options.registration },
    clientIdMetadataDocument: { enabled: Boolean(options.trusts), ack: "draft-03" },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, resource) => ({ scope: "mcp", audience: resource, accessTokenFormat: "opaque" }),
    },
  },
  // By default it fetches nothing from loopback, where the gateway under test has its metadata document.
  fetch: (url, { dispatcher, ...rest }) => (new URL(url).hostname === "127.0.0.1" ? fetch(url, rest) : Response.error()),
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  expiresWithSession: () => false,
  rotateRefreshToken: true, // and a second use of one ends its whole grant
  ttl: { AccessToken: () => state.accessSeconds },
});
provider.on("grant.saved", (grant) => grants.set(grant.jti, grant));
provider.on("registration_create.success", () => state.registrations++);

const controls = {
  state: (changes) => Object.assign(state, changes),
  async token({ token }) {
    const found = await provider.AccessToken.find(token);
    return found && grants.has(found.grantId) ? { login: found.accountId, audience: found.aud } : null;
  },
  async reject({ token }) {
    await (await provider.AccessToken.find(token)).destroy();
  },
  async withdraw({ login }) {
    for (const [id, grant] of grants) {
      if (grant.accountId === login && grants.delete(id)) await grant.destroy();
    }
  },
};

provider.use(async (context, next) => {
  if (context.path.startsWith("/test/")) {
    const result = await controls[context.path.slice("/test/".length)](JSON.parse(context.query.with));
    context.body = { result: result ?? null };
  } else if (state.down) {
    context.status = 503;
  } else {
    await next();
    if (context.oidc?.params?.grant_type === "refresh_token") state.refreshes++;
    if (context.oidc?.route === "revocation" && context.status === 200) state.revocations++;
    // The pages would load a font from another host.
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
  }
});
server.on("request", provider.callback());

console.log(`issuer ${issuer}`);
process.stdin.on("end", () => process.exit()).resume();
