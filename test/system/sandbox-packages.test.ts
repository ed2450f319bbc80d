/** Real package managers in a sandbox, as a user who is not root. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commit, writeFiles } from "../support/git.js";
import { ECOSYSTEMS, openRegistry, TOKEN } from "../support/registries.js";
import { projectFile, Workshop } from "../support/workshop.js";

async function open(ecosystem, { files = {}, isGranted = false } = {}) {
  const shop = new Workshop();
  const registry = await openRegistry(shop);
  const made = ECOSYSTEMS[ecosystem](shop, registry);
  writeFiles(shop.env.HOME, made.home);
  const config = isGranted ? { sandbox: { hosts: [registry.host] } } : {};
  await shop.open({ unprivileged: true, files: { ...made.project, ...files }, config });
  return { shop, registry, ...made };
}

test.each(Object.keys(ECOSYSTEMS))("a project of %s goes from init to a land, without the token", async (ecosystem) => {
  const { shop, registry, use, archive } = await open(ecosystem);
  const init = await shop.cli(["init", "--yes"], { person: true });
  expect(init.code, init.stdout + init.stderr).toBe(0);
  commit(shop.project, {});
  shop.handOver();
  await shop.worker("api", `${use} > said`, { sandbox: true });
  expect(await shop.sh("api", `grep -rsl ${TOKEN} "$HOME"; env | grep ${TOKEN}; cat said`)).toBe("hello");
  expect(await shop.land("api")).toMatchObject({ files: 1, check: expect.any(String) });
  expect(shop.file("said")).toBe("hello\n");
  expect(registry.seen).toContain(archive);
  expect(registry.heard.join("\n")).not.toMatch(new RegExp(`${TOKEN}|authorization`, "i"));
});

test.each([
  ["npm", "npm ci"],
  ["pnpm", "pnpm install --frozen-lockfile"],
  ["cargo", "cargo fetch"],
])("four workers of one team fetch a package of %s once", async (ecosystem, setup) => {
  const { shop, registry, use, archive } = await open(ecosystem, { files: projectFile({ setup }), isGranted: true });
  await shop.person.call("_acpmux/start", { name: "lead", cwd: shop.project, sandbox: true });
  const names = ["a", "b", "c", "d"];
  await Promise.all(names.map((name) => shop.worker(name, "true", { parent: "lead", cwd: undefined, worktree: true })));
  expect(await Promise.all(names.map((name) => shop.sh(name, use)))).toEqual(names.map(() => "hello"));
  expect(registry.seen.filter((path) => path === archive)).toEqual([archive]);
});

test("Node's fetch and git reach a granted host, and the sandbox's own names stay inside", async () => {
  const shop = new Workshop();
  const registry = await openRegistry(shop);
  ECOSYSTEMS.cargo(shop, registry);
  writeFiles(registry.folder, { word: "plain" });
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(shop.folder("tls"), name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.2";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const secure = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, out) => out.end("secure"));
  await once(secure.listen(0, "127.0.0.2"), "listening");
  onTestFinished(() => secure.close().closeAllConnections());
  const secureHost = `127.0.0.2:${secure.address().port}`;
  shop.env.NODE_EXTRA_CA_CERTS = cert;
  writeFiles(shop.env.HOME, { ".config/git/config": `[url "${registry.signedIn}/"]\ninsteadOf = ours:\n` });
  const script = `import { execFile } from "node:child_process";
    import { createServer } from "node:http";
    import { promisify } from "node:util";
    const server = createServer((_, out) => out.end("own")).listen(3000);
    const own = ["sandbox", "0.0.0.0", "localhost", "127.0.0.1"].map((host) => "http://" + host + ":3000");
    for (const url of ["${registry.url}/word", "https://${secureHost}", ...own]) console.log(await (await fetch(url)).text());
    for (const url of own.slice(0, 2)) console.log((await promisify(execFile)("curl", ["-s", "--noproxy", "", url])).stdout);
    server.close();`;
  const config = { sandbox: { hosts: [registry.host, secureHost] } };
  await shop.open({ unprivileged: true, files: { "fetch.mjs": script }, config });
  await shop.worker("api", "true", { sandbox: true });
  expect(await shop.sh("api", "node fetch.mjs 2>&1")).toBe(`plain\nsecure${"\nown".repeat(6)}`);
  expect(await shop.sh("api", "git ls-remote ours:index/.git HEAD 2>&1")).toMatch(/^\w+\tHEAD$/);
});
