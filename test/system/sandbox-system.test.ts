/** What a sandbox has of the system and of the person's toolchains, and the commands that try one. */
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyPublicEtc } from "../../src/sandbox/public-etc.js";
import { commit, git, initRepository, writeFiles } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { openWorkshop, projectFile, Workshop } from "../support/workshop.js";

const SANDBOX = { sandbox: true };

test("Debian's Chromium starts, and root's sandbox reads nothing of /etc that others could not", async () => {
  const shop = await openWorkshop();
  await shop.worker("a", "true", SANDBOX);
  expect(await shop.sh("a", "chromium --version 2>/dev/null; ls /etc/shadow /etc/ssh/*_key 2>/dev/null")).toMatch(
    /^Chromium [^\n]*$/,
  );
});

test("the copy of /etc follows links, drops secrets, and keeps up with the original", () => {
  const shop = new Workshop();
  const [etc, copy] = [shop.folder("etc"), join(shop.root, "copy")];
  writeFiles(etc, {
    "tool/tool.conf": "colour = blue\n",
    "private/notes": "SECRET",
    "closed.conf": "SECRET",
    "site.pem": "-----BEGIN EC PRIVATE KEY-----\nSECRET",
    npmrc: "registry=https://me:SECRET@mirror.example/\n//mirror.example/:_authToken=SECRET\n",
    environment: "KEY=SECRET",
    "old.conf": "",
  });
  chmodSync(join(etc, "private"), 0o750);
  chmodSync(join(etc, "closed.conf"), 0o640);
  symlinkSync("/usr/share", join(etc, "shown"));
  symlinkSync("/usr/lib/os-release", join(etc, "followed"));
  symlinkSync(shop.env.HOME, join(etc, "somebody"));
  const update = () => copyPublicEtc(copy, (path) => path === "/usr/share", etc);
  update();
  writeFiles(etc, { "tool/tool.conf": "colour = red\n" });
  chmodSync(join(etc, "old.conf"), 0o600);
  update();
  const read = (path) => readFileSync(join(copy, path), "utf8");
  expect(readdirSync(copy).sort()).toEqual(["followed", "group", "hosts", "npmrc", "passwd", "shown", "tool"]);
  expect([read("tool/tool.conf"), read("npmrc").trim(), read("followed")]).toEqual([
    "colour = red\n",
    "registry=https://mirror.example/",
    readFileSync("/usr/lib/os-release", "utf8"),
  ]);
});

test("what lies beside a toolchain, another project on the PATH and a submodule's token stay out", async () => {
  const shop = await openWorkshop();
  const { HOME } = shop.env;
  writeFiles(HOME, {
    "sdk/bin/tool": "#!/bin/sh\necho tool",
    "sdk/lib/a": "",
    "sdk/etc/npmrc": "SECRET",
    "other/x/bin/deploy": "SECRET",
    "other/x/lib/a": "",
  });
  chmodSync(join(HOME, "sdk/bin/tool"), 0o755);
  initRepository(join(HOME, "other"));
  shop.git("submodule", "add", "-q", initRepository(shop.folder("library")), "library");
  commit(shop.project, {});
  git(join(shop.project, "library"), "remote", "set-url", "origin", "https://me:SECRET@forge.example/library");
  const env = { PATH: `${HOME}/sdk/bin:${HOME}/other/x/bin:${shop.env.PATH}` };
  const ran = await shop.cli(
    ["run", "--sandbox", `tool; cat library/README.md; grep -rsl 'SECRE[T]' ${HOME} ${shop.project} .`],
    { env },
  );
  expect(ran.stdout).toBe("tool\nhello\n");
  expect(ran.stderr).toContain(`${HOME}/other/x/bin on your PATH`);
});

test.each([".git/hooks", ".githooks"])("the repository's hook in %s refuses the agent's commit", async (folder) => {
  const shop = await openWorkshop();
  writeFiles(shop.project, { [`${folder}/pre-commit`]: "#!/bin/sh\necho refused; exit 1" });
  chmodSync(join(shop.project, folder, "pre-commit"), 0o755);
  if (folder === ".githooks") {
    commit(shop.project, {});
    shop.git("config", "core.hooksPath", folder);
  }
  await shop.worker("a", "true", SANDBOX);
  expect(await shop.sh("a", "git commit -q --allow-empty -m x || echo failed")).toBe("refused\nfailed");
});

test("unfinished requests share one allowance, and the sandbox can call again once they are gone", async () => {
  const shop = await openWorkshop();
  await shop.worker("a", "true", SANDBOX);
  const flood = `let refused = 0;
    for (let n = 0; n < 6; n++) require("net").connect(process.env.ACPMUX_SOCKET).on("data", (text) => {
      if (String(text).includes("request.too_large") && ++refused === 5) console.log("refused", refused), process.exit();
    }).write("x".repeat(3 << 20));`;
  expect(await shop.sh("a", `node -e '${flood}'; acpmux ls --json | grep -c '"name"'`)).toBe("refused 5\n1");
});

test("a landed session's caches are deleted, and the rest of its home stays", async () => {
  const shop = await openWorkshop();
  await shop.worker("a", "mkdir ~/.cache; touch ~/.cache/big ~/notes work", SANDBOX);
  await shop.land("a");
  expect(await shop.sh("a", "cd; ls notes .cache 2>/dev/null")).toBe("notes");
});

test("acpmux sandbox runs a command after the setup, with its exit code, and leaves nothing", async () => {
  const shop = await openWorkshop({ unprivileged: true, files: projectFile({ setup: "echo ready > made" }) });
  const ran = await shop.cli(["sandbox", "--", "sh", "-c", "hostname; cat made -; exit 3"], { input: "typed\n" });
  expect([ran.stdout, ran.code, await shop.names(), await shop.leftovers()]).toEqual([
    "sandbox\nready\ntyped\n",
    3,
    [],
    [],
  ]);
});

test("init names the hosts that it could not grant without the person", async () => {
  const web = await serve();
  const shop = await openWorkshop({ files: { Makefile: `test:\n\tcurl -fsS ${web.url}\n` } });
  const { code, stderr } = await shop.cli(["init", "--yes"]);
  expect(code).not.toBe(0);
  expect(stderr).toContain(`acpmux rules --allow-host ${web.host}`);
});

test("init only prints without a terminal; with --yes it grants what the check wanted, and says whether it is ready", async () => {
  const web = await serve();
  const shop = await openWorkshop({ files: { Makefile: `test:\n\tcurl -fsS ${web.url}\n` } });
  const printed = await shop.cli(["init"]);
  expect([JSON.parse(printed.stdout), existsSync(join(shop.project, ".acpmux.json"))]).toEqual([
    { check: "make test" },
    false,
  ]);
  const tried = await shop.cli(["init", "--yes", "--json"], { person: true });
  expect(JSON.parse(tried.stdout)).toMatchObject({ ready: true, written: true, granted: [web.host] });
  expect([JSON.parse(shop.file(".acpmux.json")), await shop.names(), await shop.leftovers()]).toEqual([
    { check: "make test" },
    [],
    [],
  ]);
  writeFiles(shop.project, projectFile({ check: "false" }));
  expect(await shop.cli(["init", "--yes"], { person: true })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Not ready: the check fails"),
  });
});
