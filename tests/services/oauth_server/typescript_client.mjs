// The TypeScript SDK's client, given only a URL. It prints where to sign in, and reads the address that led back.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(new URL("../../../.tools/npm/", import.meta.url));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { UnauthorizedError } = require("@modelcontextprotocol/sdk/client/auth.js");

const [url, redirectUrl] = process.argv.slice(2);
const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript", redirect_uris: [redirectUrl] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => (kept.verifier = verifier),
  redirectToAuthorization: (address) => console.log(address.href),
};
const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const client = () => new Client({ name: "test", version: "1" });

const first = transport();
await client().connect(first).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
for await (const back of createInterface(process.stdin)) await first.finishAuth(new URL(back).searchParams.get("code"));

const signedIn = client();
await signedIn.connect(transport());
const before = kept.tokens.refresh_token;
kept.tokens.access_token = "spoiled";
const found = await signedIn.callTool({ name: "toolbay_search", arguments: { query: "lead" } });
console.log(JSON.stringify({ found: found.structuredContent.tools[0].name, rotated: kept.tokens.refresh_token !== before }));
await signedIn.close();
