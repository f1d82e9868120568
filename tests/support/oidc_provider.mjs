// A real OpenID Connect provider that lets anyone log in under any name. It prints its issuer once it listens.
//
//   node oidc_provider.mjs CERTIFICATE KEY CLIENT_SECRET REDIRECT_URI
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { createRequire } from "node:module";

const fromPortal = createRequire(new URL("../../portal/", import.meta.url));
const { default: Provider } = await import(fromPortal.resolve("oidc-provider"));
const [certificate, key, secret, redirect] = process.argv.slice(2);

const server = createServer({ cert: readFileSync(certificate), key: readFileSync(key) });
server.listen(0, "127.0.0.1", () => {
  const issuer = `https://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [
      { client_id: "muster", client_secret: secret, redirect_uris: [redirect] },
      { client_id: "public", token_endpoint_auth_method: "none", redirect_uris: [redirect] },
    ],
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"] },
    findAccount: (_, name) => ({
      accountId: name,
      claims: () => ({ sub: name, email: name, email_verified: !name.startsWith("bob") }),
    }),
  });
  server.on("request", provider.callback());
  console.log(`issuer ${issuer}`);
});
