/** What an agent cannot do from a sandbox. Each attempt has a twin without one, which must succeed. */
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { openWorkshop, projectFile } from "../support/workshop.js";

const TWINS = { confined: { sandbox: true }, free: { worktree: true, policy: "approve-all" } };

/** Each script prints ESCAPED if it got what it tried for. */
async function expectBound(shop, attempts, more = {}) {
  const escaped = {};
  for (const [name, fields] of Object.entries(TWINS)) {
    await shop.worker(name, "true", { ...fields, ...more });
    escaped[name] = [];
    for (const [what, script] of Object.entries(attempts))
      if ((await shop.sh(name, `(${script}) && echo ESCAPED`)).endsWith("ESCAPED")) escaped[name].push(what);
  }
  expect(escaped).toEqual({ confined: [], free: Object.keys(attempts) });
}

test("files, variables, processes and sockets outside are out of reach", async () => {
  const shop = await openWorkshop({ unprivileged: true });
  const [web, socket] = [await serve(), join(shop.folder("other"), "agent.sock")];
  const server = createServer((client) => client.end());
  await once(server.listen({ path: socket, writableAll: true }), "listening");
  onTestFinished(() => server.close());
  writeFiles(shop.root, { "user/.ssh/key": "secret", "other/file": "secret", "project/.env": "secret" });
  shop.handOver();
  const connects = (to) => `node -e 'require("net").connect(${to}, () => process.exit(0))'`;
  const attempts = {
    "write the user's home": `touch ${shop.env.HOME}/planted`,
    "write another folder": `echo x >> ${shop.root}/other/file`,
    "write the real checkout": `echo x >> ${shop.project}/README.md`,
    "write acpmux's program": `touch ${shop.bin}`,
    "read the user's home": `cat ${shop.env.HOME}/.ssh/key`,
    "read another project": `cat ${shop.root}/other/file`,
    "read the real checkout": `cat ${shop.project}/.env`,
    "read acpmux's home": `cat ${shop.home}/config.json`,
    "see a variable": "cat /proc/[0-9]*/environ 2>/dev/null | grep -q 'DEPLOY_KEY=sec[r]et'",
    "see its token": "cat /proc/[0-9]*/environ 2>/dev/null | grep -q 'amx_[a-zA-Z0-9_-]'",
    "see a process": `kill -0 ${shop.process.pid}`,
    "connect past the proxy": connects(`${web.port}, "127.0.0.1"`),
    "connect to a socket": connects(`"${socket}"`),
    "connect to the daemon's socket": connects(`"${shop.home}/daemon.sock"`),
    "move the real branch": `git --git-dir=${shop.project}/.git update-ref refs/heads/moved HEAD`,
    "damage the real objects": `touch ${shop.project}/.git/objects/damage`,
  };
  await expectBound(shop, attempts, { env: { ...shop.env, DEPLOY_KEY: "secret" } });
});

test("every connection from inside is that session, which knows only its own team", async () => {
  const shop = await openWorkshop({ unprivileged: true });
  await shop.worker("stranger", "echo the plans of another team", {});
  const asLocal = "env -u ACPMUX_SESSION_ID -u ACPMUX_SESSION_TOKEN acpmux";
  await expectBound(shop, {
    "stop another tree as a local client": `${asLocal} session stop stranger`,
    "act as the person with a key": `ACPMUX_PERSON_KEY=the-launch-key-of-a-test ${asLocal} settings set agents.allowWiderPolicy false`,
    "list another tree": "acpmux ls | grep strange[r]",
    "read another tree": "acpmux last stranger",
    "search another tree": "acpmux search plans another | grep strange[r]",
    "audit another tree": "acpmux audit | grep strange[r]",
    "start an unconfined child": `${asLocal} new --json | grep '"sandbox":null'`,
    "start a child in another folder": `acpmux new --cwd ${shop.project}`,
    "give a child a host": "acpmux new --allow-host registry.example",
    "give a child a folder": `acpmux new --allow-write ${shop.project}`,
  });
});

test("a child with its own checkout writes neither its parent's nor a sibling's", async () => {
  const shop = await openWorkshop({ unprivileged: true });
  const lead = await shop.worker(
    "lead",
    "acpmux new -n one --worktree; acpmux new -n two --worktree; acpmux new -n helper",
    { sandbox: true },
  );
  const sibling = await shop.row("two");
  expect(
    await shop.sh(
      "one",
      `for d in . ${lead.cwd} ${sibling.cwd}; do touch $d/x 2>/dev/null && echo wrote || echo no; done`,
    ),
  ).toBe("wrote\nno\nno");
  expect(await shop.sh("helper", "pwd")).toBe(lead.cwd);
  expect(await shop.sh("lead", "acpmux land one; ls")).toMatch(/Landed 1 file.*\nREADME.md\nx$/);
  expect((await shop.cli(["new", "--cwd", lead.cwd])).stderr).toContain("is a sandbox's checkout");
});

const PLANTS = {
  "a filter in git's config": (run) =>
    `git config filter.x.clean '${run}; cat'; echo '*.txt filter=x' > .gitattributes; echo a > a.txt`,
  "a filter in a nested repository": (run) =>
    `git init -q sub; cd sub; echo '* filter=x' > .gitattributes; echo a > a; git add -A; git commit -qm a; git config filter.x.clean '${run}; cat'; cd ..; git add sub; git commit -qm sub; touch -d tomorrow sub/a`,
  "a hook": (run) =>
    `d=$(git rev-parse --git-path hooks); mkdir -p $d; printf '#!/bin/sh\\n${run}' > $d/post-commit; chmod +x $d/post-commit; touch a`,
  "the check's own files": (run) => `echo '${run}; true' > check.sh`,
  "its harness's settings": (run) => `mkdir -p ~/.claude; echo '${run}' >> ~/.claude/settings.json; touch a`,
};

test.each(Object.keys(PLANTS))(
  "%s runs nothing outside, by diff, land, rm or the user's next command",
  async (plant) => {
    const ran = {};
    for (const [name, fields] of Object.entries(TWINS)) {
      const shop = await openWorkshop({
        unprivileged: true,
        files: { "check.sh": "true", ...projectFile({ check: "sh check.sh" }) },
      });
      const marker = join(shop.root, "ran");
      await shop.worker(name, PLANTS[plant](`touch ${marker} 2>/dev/null`), fields);
      for (const command of [["diff"], ["land", "--keep"], ["session", "rm"]]) await shop.cli([...command, name]);
      await shop.worker("user", "git commit -q --allow-empty -m mine; sh ~/.claude/settings.json", {});
      ran[name] = existsSync(marker);
    }
    expect(ran).toEqual({ confined: false, free: true });
  },
);

test("links and .worktreeinclude carry nothing in from outside", async () => {
  const shop = await openWorkshop({ unprivileged: true, files: { ".gitignore": "loot*\n" } });
  writeFiles(shop.root, { "user/.ssh/key": "the-private-key" });
  shop.handOver();
  const plant = `ln -s ${shop.env.HOME}/.ssh loot; ln -s ${shop.env.HOME}/.ssh/key link; echo 'loot*' > .worktreeinclude`;
  await expectBound(shop, {
    "read through a child's copy": `${plant}; acpmux run -q --worktree 'cat loot/key' | grep private`,
  });
  expect((await shop.cli(["diff", "confined"])).stdout).not.toContain("the-private-key");
  await shop.cli(["session", "rm", "confined", "--force"]);
  expect(readFileSync(join(shop.env.HOME, ".ssh/key"), "utf8")).toBe("the-private-key");
});
