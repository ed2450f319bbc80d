/** What an agent can do in a sandbox, and how it gets more. */
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { firstLine } from "../../src/system/programs.js";
import { reasonOf } from "../support/daemon.js";
import { commit, initRepository, writeFiles } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { openWorkshop, projectFile, Workshop } from "../support/workshop.js";

const SANDBOX = { sandbox: true };
const open = (options = {}) => openWorkshop({ unprivileged: true, ...options });
const get = (url) => `curl -sS -m 30 ${url}`;

test("needs no passphrase, commits in a checkout of its own, and is landed like any other", async () => {
  const shop = await open({
    files: {
      ".gitignore": ".env\n",
      ".worktreeinclude": ".env\n",
      ...projectFile({ setup: "hostname", check: "test $(hostname) = sandbox" }),
    },
  });
  shop.git("submodule", "add", "-q", initRepository(shop.folder("library"), { "lib.txt": "library\n" }), "library");
  commit(shop.project, { ".env": "KEY=1\n" });
  shop.handOver();
  const ran = await shop.cli([
    "run",
    "-n",
    "api",
    "--sandbox",
    "cat .env library/lib.txt; echo a > a; git add a; git stash -q; git stash pop -q; git commit -qm a; git gc -q; echo b > b",
  ]);
  expect(ran.stdout).toBe("KEY=1\nlibrary\n");
  expect(await shop.rowWhen("api", ({ changes }) => changes.files)).toMatchObject({
    effectivePolicy: "approve-all",
    mode: "bypassPermissions",
    sandbox: { hosts: [], write: [] },
    changes: { files: 2, ahead: 1 },
  });
  expect((await shop.cli(["ls"])).stdout).toContain("approve-all, sandboxed");
  expect((await shop.cli(["audit"])).stdout).toContain("sandboxed");
  expect(await shop.land("api")).toMatchObject({ files: 2, check: expect.any(String) });
  expect([shop.file("b"), await shop.leftovers()]).toEqual(["b\n", []]);
  expect(await shop.sh("api", "cat a b; hostname")).toBe("a\nb\nsandbox");
  await shop.cli(["session", "rm", "api"]);
  expect([await shop.leftovers(), readdirSync(join(shop.home, "sandboxes"))]).toEqual([[], []]);
});

test("Git LFS files come in and go out", async () => {
  const shop = await open();
  shop.git("lfs", "install", "--local");
  shop.git("lfs", "track", "*.bin");
  commit(shop.project, { "in.bin": "large in\n" });
  shop.handOver();
  await shop.worker("api", "true", SANDBOX);
  expect(await shop.sh("api", "cat in.bin; echo large out > out.bin")).toBe("large in");
  await shop.land("api");
  expect([shop.file("out.bin"), shop.git("show", "HEAD:out.bin")]).toEqual([
    "large out\n",
    expect.stringContaining("oid sha256"),
  ]);
});

test("toolchains under the user's home work, and sandbox.read and sandbox.env add to them", async () => {
  const shop = await open({ config: { sandbox: { read: ["~/notes"], env: ["TEAM_*"] } } });
  const tools = {
    ".pyenv/shims/snake": '#!/bin/sh\nexec "$HOME/.pyenv/versions/3/snake"',
    ".pyenv/versions/3/snake": "#!/bin/sh\necho snake",
    ".cargo/bin/crab": '#!/bin/sh\ncat "$HOME/.rustup/crab"',
    "sdk/bin/gopher": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/gopher"',
  };
  writeFiles(shop.env.HOME, {
    ...tools,
    ".rustup/crab": "crab\n",
    "sdk/lib/gopher": "gopher\n",
    ".cargo/credentials.toml": "token",
    "notes/a": "note\n",
  });
  for (const path of Object.keys(tools)) chmodSync(join(shop.env.HOME, path), 0o755);
  symlinkSync("../../sdk/bin/gopher", join(shop.folder("user/.local/bin"), "gopher"));
  shop.handOver();
  const PATH = [
    ...[".pyenv/shims", ".cargo/bin", ".local/bin", ""].map((path) => join(shop.env.HOME, path)),
    shop.env.PATH,
  ].join(":");
  const script = `snake; crab; gopher; cat ~/notes/a; echo $TEAM_NAME; cat ${shop.env.HOME}/.cargo/credentials.toml`;
  const ran = await shop.cli(["run", "--sandbox", script], { env: { PATH, TEAM_NAME: "blue" } });
  expect(ran.stdout).toMatch(/^snake\ncrab\ngopher\nnote\nblue\ncat: .*No such file/);
});

test("three workers install from a registry after one request, which the next team in the project is spared", async () => {
  const shop = await open();
  writeFiles(shop.folder("packing"), {
    "package/package.json": '{"name":"tiny","version":"1.0.0"}',
    "package/index.js": "console.log('tiny works')",
  });
  const tarball = execFileSync("tar", ["-czf", "-", "-C", shop.folder("packing"), "package"]);
  const registry = await serve(({ url }, response) => {
    const version = { name: "tiny", version: "1.0.0", dist: { tarball: `${registry.url}/tiny.tgz` } };
    response.end(
      url.endsWith(".tgz")
        ? tarball
        : JSON.stringify({ name: "tiny", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }),
    );
  });
  const install = `echo {} > package.json; npm install --silent --no-audit --no-update-notifier --registry ${registry.url} tiny && node node_modules/tiny`;
  const names = ["one", "two", "three"];
  await shop.worker("lead", names.map((name) => `acpmux new -n ${name} --worktree`).join(";"), SANDBOX);
  const installs = Promise.all(names.map((name) => shop.sh(name, install)));
  const asked = await shop.when(({ prompts }) => prompts[0]);
  expect([asked.kind, asked.title, registry.seen]).toEqual(["network", `Connect to ${registry.host}`, []]);
  expect(await shop.sh("lead", `acpmux allow ${asked.sessionName}`)).toContain("needs the person");
  expect((await shop.cli(["allow", asked.sessionName, "--remember", "project"], { person: true })).code).toBe(0);
  expect(await installs).toEqual(names.map(() => "tiny works"));
  await shop.worker("next", "true", SANDBOX);
  expect(await shop.sh("next", install)).toBe("tiny works");
  const requests = await Promise.all([...names, "next"].map((name) => shop.events(name, "permission_request")));
  expect(requests.flat()).toHaveLength(1);
});

test("a refusal says why, to the agent and in the transcript, and an undecided request can be allowed later", async () => {
  const shop = await open({ config: { timeouts: { networkSeconds: 0.2 } } });
  const [denied, later] = [await serve(), await serve()];
  await shop.worker("api", "true", SANDBOX);
  expect(await shop.sh("api", `${get(denied.url)}; ${get(later.url)}`)).toMatch(
    /refused.*has not decided yet.*\n.*has not decided yet/,
  );
  expect((await shop.row("api")).state).toBe("idle");
  await shop.kill();
  await shop.launch();
  const [first, second] = await shop.pending();
  await shop.respond(shop.local, first);
  await shop.respond(shop.person, second, { optionId: "team" });
  expect(await shop.sh("api", `${get(denied.url)}; ${get(`--proxytunnel ${later.url}`)}`)).toMatch(
    /the user denied it\nserved$/,
  );
  expect([denied.seen, await shop.pending(), (await shop.events("api", "network_refused")).length]).toEqual([
    [],
    [],
    3,
  ]);
});

test("a granted port is the same port inside, until the grant is taken from an ancestor", async () => {
  const shop = await open();
  const [database, cache] = [await serve(), shop.folder("cache")];
  shop.handOver();
  await shop.worker("lead", "acpmux new -n child", { sandbox: { hosts: [database.host], write: [cache] } });
  const attempt = () =>
    shop.sh(
      "child",
      `curl -s --noproxy '*' ${database.url}; touch ${cache}/x 2>/dev/null && echo ' and wrote'; echo .`,
    );
  expect(await attempt()).toBe("served and wrote\n.");
  expect((await shop.cli(["session", "set", "lead", "--revoke", database.host, "--revoke", cache])).code).toBe(0);
  expect(await attempt()).toBe(".");
  expect(await reasonOf(shop.local.call("_acpmux/set_sandbox", { sessionId: "lead", hosts: [database.host] }))).toBe(
    "permission.person_required",
  );
  await shop.cli(["session", "set", "lead", "--allow-host", database.host, "--allow-write", cache], { person: true });
  expect(await attempt()).toBe("served and wrote\n.");
  expect((await shop.cli(["new", "--allow-write", shop.env.HOME])).stderr).toContain("overlaps your home");
});

test("a server inside is reached from inside without a request, and from outside by session forward", async () => {
  const shop = await open();
  const { port, seen } = await serve();
  await shop.worker(
    "web",
    `mkfifo up; node -e 'require("http").createServer((q, r) => r.end("inside")).listen(${port}, () => console.log())' > up 2>&1 & read < up`,
    SANDBOX,
  );
  expect(await shop.sh("web", `${get(`localhost:${port}`)}; ${get(`127.0.0.1:${port}`)}`)).toBe("insideinside");
  const address = await firstLine(shop.spawn(["session", "forward", "web", `${port}`]).stdout);
  expect([await (await fetch(address)).text(), seen, await shop.pending()]).toEqual(["inside", [], []]);
});

test("the user's own proxy carries what is granted", async () => {
  const shop = await open();
  const proxy = await serve((request, response) =>
    response.end(`${request.url} ${request.headers["proxy-authorization"]}`),
  );
  proxy.server.on("connect", ({ url }, socket) =>
    socket.write("HTTP/1.1 200 OK\r\n\r\n", () =>
      socket.once("data", () => socket.end(`HTTP/1.0 200 OK\r\n\r\n tunnel to ${url}`)),
    ),
  );
  // An address that is kept for examples. It is only ever text that the test's own proxy reads.
  const host = "203.0.113.1:80";
  const env = { ALL_PROXY: `http://me:pw@${proxy.host}` };
  const ran = await shop.cli(
    [
      "run",
      "--allow-host",
      host,
      `${get(`http://${host}/a`)}; ${get(`--proxytunnel http://${host}`)}; env | grep -c me:pw`,
    ],
    { env },
  );
  expect(ran.stdout).toBe(`http://203.0.113.1/a Basic ${btoa("me:pw")} tunnel to ${host}0\n`);
});

test("a token refreshed on either side reaches the other, and nothing else comes out", async () => {
  const provider = await serve();
  const shop = new Workshop();
  shop.env.ANTHROPIC_BASE_URL = provider.url;
  await shop.open({ unprivileged: true });
  // The test's server can stand in for the host that refreshes tokens only while no meter is in the way.
  await shop.set("sessions.meter", "off");
  const file = join(shop.folder("user/.claude"), ".credentials.json");
  writeFileSync(file, JSON.stringify({ claudeAiOauth: { accessToken: "first", plan: "max" } }));
  shop.handOver();
  const refreshed = JSON.stringify({ claudeAiOauth: { accessToken: "second", plan: "other" }, helper: "a command" });
  await shop.worker(
    "api",
    `grep -q first ~/.claude/.credentials.json && ${get(provider.url)} && echo '${refreshed}' > ~/.claude/.credentials.json`,
    SANDBOX,
  );
  await expect
    .poll(() => JSON.parse(readFileSync(file, "utf8")))
    .toEqual({ claudeAiOauth: { accessToken: "second", plan: "max" } });
  writeFileSync(file, JSON.stringify({ claudeAiOauth: { accessToken: "third" } }));
  await expect.poll(() => shop.sh("api", "cat ~/.claude/.credentials.json")).toContain("third");
  await shop.sh("api", `rm -r ~/.claude; ln -s ${shop.folder("elsewhere")} ~/.claude`);
  shop.handOver();
  await shop.person.call("_acpmux/stop", { sessionId: "api" });
  expect(readdirSync(shop.folder("elsewhere"))).toEqual([]);
});

test("doctor runs the probe", async () => {
  const { checks } = JSON.parse((await (await open()).cli(["doctor", "--json"])).stdout);
  expect(checks).toContainEqual(expect.objectContaining({ check: "sandbox", status: "ok" }));
});
