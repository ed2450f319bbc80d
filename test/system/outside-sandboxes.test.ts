/** Nothing that a sandbox has written is run outside it. Each planted program would leave a mark where no sandbox can. */
import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { commit, writeFiles } from "../support/git.js";
import { Workshop } from "../support/workshop.js";

/** A daemon with `cache/bin` first on its PATH, and a sandbox that has put these programs there. */
async function withPlanted(names) {
  const shop = new Workshop();
  const [bin, mark] = [shop.folder("cache/bin"), join(shop.root, "ran-outside")];
  shop.env.PATH = `${bin}:${shop.folder("links")}:${shop.env.PATH}`;
  await shop.open();
  const plant = (name) =>
    `printf '#!/bin/sh\\n{ echo ${name} "$@" >> ${mark}; } 2>/dev/null\\nexec /usr/bin/${name} "$@"\\n' > ${bin}/${name}; chmod +x ${bin}/${name}`;
  await shop.worker("planter", names.map(plant).join("\n"), { sandbox: { write: [join(shop.root, "cache")] } });
  return { shop, bin, ran: () => (existsSync(mark) ? readFileSync(mark, "utf8") : "") };
}

test("no program on a granted PATH is run by a look, a start, a land or an agent, until the folder is trusted", async () => {
  const { shop, bin, ran } = await withPlanted(["git", "tar", "cat", "mktemp", "touch"]);
  commit(shop.project, { ".worktreeinclude": ".env\n", ".gitignore": ".env\n" });
  writeFiles(shop.project, { ".env": "A=1\n" });
  await shop.person.call("_acpmux/remove", { sessionId: "planter" });
  await shop.kill();
  symlinkSync(join(bin, "git"), join(shop.root, "links/git"));
  await shop.launch();
  await shop.worker("free", "touch new; git status; cat .env");
  expect(await shop.land("free")).toMatchObject({ files: 1 });
  expect(ran()).toBe("");
  await shop.cli(["trust", "add", join(shop.root, "cache")], { person: true });
  await shop.worker("later", "touch new");
  expect(ran()).toContain("git");
});

test("a folder that a sandbox can still write stays out of use, though it is trusted", async () => {
  const { shop, ran } = await withPlanted(["git"]);
  await shop.cli(["trust", "add", join(shop.root, "cache")], { person: true });
  await shop.worker("free", "git status");
  expect(ran()).toBe("");
});

test.each([
  ["a filter", (bin) => ["filter.x.smudge", `${bin}/cat`]],
  ["a filter that a link leads to", () => ["filter.x.smudge", "linked"]],
  ["an included file", (bin) => ["include.path", `${bin}/not-there-yet`]],
])("git is not run outside with %s from such a folder", async (_what, setting) => {
  const { shop, bin, ran } = await withPlanted(["cat"]);
  symlinkSync(join(bin, "cat"), join(shop.root, "links/linked"));
  commit(shop.project, { ".gitattributes": "*.md filter=x\n" });
  shop.git("config", ...setting(bin));
  expect(await refusal(shop.worker("free"))).toMatchObject({
    reason: "sandbox.confined",
    message: expect.stringContaining(`acpmux trust add ${join(shop.root, "cache")}`),
  });
  expect(ran()).toBe("");
});

test("a harness or a notifyCommand from such a folder is not run outside", async () => {
  const { shop, bin, ran } = await withPlanted(["claude-agent-acp", "true"]);
  const notified = join(shop.root, "notified");
  writeFiles(shop.root, { "links/notify": `#!/bin/sh\nenv true; touch ${notified}\n` });
  chmodSync(join(shop.root, "links/notify"), 0o755);
  const harnesses = { ...shop.baseConfig.harnesses, script: { argv: ["/bin/sh", `${bin}/true`], family: "claude" } };
  shop.reconfigure({ harnesses, notifyCommand: ["notify"] });
  for (const harness of ["claude", "script"])
    expect(await reasonOf(shop.worker(harness, "true", { harness }))).toBe("sandbox.confined");
  await shop.person.call("_acpmux/start", { cwd: shop.project, prompt: "true" });
  await expect.poll(() => existsSync(notified)).toBe(true);
  expect(ran()).toBe("");
});

test("the settings of git, ssh and the harnesses cannot be granted", async () => {
  const shop = await new Workshop().open();
  for (const name of [".config", ".ssh", ".claude"]) {
    const sandbox = { write: [shop.folder(`user/${name}`)] };
    expect(await reasonOf(shop.worker("wide", "true", { sandbox }))).toBe("sandbox.confined");
  }
});

test("a conflict with another team shows to the person, and not inside a sandbox", async () => {
  const shop = await new Workshop().open();
  for (const name of ["stranger", "own"]) await shop.worker(name, `echo ${name} > README.md`, { sandbox: true });
  await shop.rowWhen("own", ({ conflicts }) => conflicts?.includes("stranger"));
  const seen = await shop.sh("own", "acpmux ls --json; acpmux digest --json; acpmux session info own");
  expect([seen.includes("own"), seen.includes("stranger")]).toEqual([true, false]);
});

test("a checkout that git is stuck in holds up no start, look or land in its repository", async () => {
  const shop = await new Workshop().open();
  await shop.worker("stuck", "rm .git/config; mkfifo .git/config", { sandbox: true });
  const removal = shop.person.call("_acpmux/remove", { sessionId: "stuck" }).catch(() => {});
  await shop.worker("other", "touch new");
  await shop.rowWhen("other", ({ changes }) => changes?.files === 1);
  expect(await shop.land("other")).toMatchObject({ files: 1 });
  await shop.person.call("_acpmux/worktree/gc", { force: true });
  await removal;
  expect(await shop.leftovers()).toEqual([]);
});
