/** `land --pr` with the real gh. Its API is a server on loopback, and git's "ssh" is a script that stays on this machine. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { refusal } from "../support/daemon.js";
import { commit, git } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { Workshop } from "../support/workshop.js";

const HOST = "github.localhost";

/** Answers the few GraphQL calls of `gh pr create`. A repository's id is its OWNER/NAME. */
function answer({ query, variables }, pulls) {
  const repository = (login, name) => ({
    ...{ id: `${login}/${name}`, name, owner: { login } },
    ...{ viewerPermission: "WRITE", defaultBranchRef: { name: "main" } },
  });
  if (query.includes("createPullRequest")) {
    const url = `http://${HOST}/${variables.input.repositoryId}/pull/${pulls.length + 1}`;
    pulls.push({ ...variables.input, url, state: "OPEN" });
    return { createPullRequest: { pullRequest: { id: url, url } } };
  }
  if (query.includes("pullRequests(")) {
    const nodes = pulls
      .filter(({ state }) => variables.states?.includes(state) ?? true)
      .map(({ url, state, baseRefName, headRefName }) => {
        const [branch, login] = headRefName.split(":").reverse();
        const head = { headRefName: branch, isCrossRepository: Boolean(login), headRepositoryOwner: { login } };
        return { id: url, url, state, baseRefName, ...head };
      });
    return { repository: { pullRequests: { nodes }, defaultBranchRef: { name: "main" } } };
  }
  const named = [...query.matchAll(/(repo_\d+): repository\(owner: "(.+?)", name: "(.+?)"\)/g)];
  if (named.length === 0) return { repository: repository(variables.owner, variables.name) };
  const repositories = named.map(([, key, owner, name]) => [key, repository(owner, name)]);
  return { viewer: { login: "me" }, ...Object.fromEntries(repositories) };
}

/** `remotes` maps each remote to the owner of its repository. `main` tracks the first. */
async function open(remotes = { origin: "team" }) {
  const shop = new Workshop();
  const pulls = [];
  const api = await serve(async (request, response) => {
    if (request.url !== `http://api.${HOST}/graphql`) return response.writeHead(404).end();
    const data = answer(await json(request), pulls);
    response.setHeader("content-type", "application/json").end(JSON.stringify({ data }));
  });
  // Whatever gh asks of any host goes to that server, which forwards nothing.
  Object.assign(shop.env, { HTTP_PROXY: api.url, HTTPS_PROXY: api.url, GH_NO_UPDATE_NOTIFIER: "1" });
  Object.assign(shop.env, { GH_HOST: HOST, GH_TOKEN: "dummy", GH_ENTERPRISE_TOKEN: "dummy" });
  shop.env.PATH = `${shop.folder("tools")}:${shop.env.PATH}`;
  await shop.open();
  const ssh = join(shop.folder("tools"), "ssh");
  writeFileSync(
    ssh,
    `#!/bin/sh\n[ "$1" != -G ] || exec echo hostname ${HOST}\nfor last; do :; done; cd ${shop.folder("forge")} && exec sh -c "$last"\n`,
    {
      mode: 0o755,
    },
  );
  shop.git("config", "core.sshCommand", ssh);
  shop.git("config", "ssh.variant", "simple");
  const forge = (owner, ...args) => git(shop.folder(`forge/${owner}/app.git`), ...args);
  for (const [remote, owner] of Object.entries(remotes)) {
    forge(owner, "init", "-q", "--bare", "-b", "main");
    shop.git("remote", "add", "-t", "main", remote, `git@${HOST}:${owner}/app.git`);
    shop.git("push", "-q", remote, "main");
  }
  shop.git("branch", "-q", "-u", `${Object.keys(remotes)[0]}/main`);
  return Object.assign(shop, {
    pulls,
    forge,
    branchesOf: (owner) => forge(owner, "for-each-ref", "--format=%(refname:short)").split("\n"),
    ready: async (name = "api") => (await shop.worker(name, `echo 1 > ${name}.txt`)).worktree.branch,
  });
}

test("the person's unpushed commits are not pushed, and a proposal is not counted as landed", async () => {
  const shop = await open();
  const pushed = shop.git("rev-parse", "main");
  const unpushed = commit(shop.project, { "private.txt": "mine\n" });
  const branch = await shop.ready();
  const { stdout, stderr } = await shop.cli(["land", "api", "--pr"]);
  expect(stdout, stderr).toContain(`Proposed 1 file for main: http://${HOST}/team/app/pull/1`);
  expect(shop.pulls).toMatchObject([{ headRefName: branch, baseRefName: "main", draft: false }]);
  expect(shop.forge("team", "ls-tree", "--name-only", branch)).toBe("README.md\napi.txt");
  await shop.sh("api", "echo 2 > api.txt; git commit -qam Two");
  await shop.land("api", { pr: true });
  expect(shop.forge("team", "show", `${branch}:api.txt`)).toBe("2");
  const objects = shop.forge("team", "cat-file", "--batch-all-objects", "--batch-check");
  for (const name of [unpushed, shop.git("rev-parse", "main:private.txt")]) expect(objects).not.toContain(name);
  expect([shop.forge("team", "rev-parse", "main"), shop.git("rev-parse", "main")]).toEqual([pushed, unpushed]);
  const digest = (await shop.cli(["digest"])).stdout;
  expect(digest).toContain("1 proposed");
  expect(digest).not.toMatch(/\d landed|Landed/);
});

test("a target that the remote lacks is not pushed", async () => {
  const shop = await open();
  shop.git("switch", "-qc", "private");
  await shop.ready();
  expect((await refusal(shop.land("api", { pr: true }))).reason).toBe("land.no_target");
  expect([shop.branchesOf("team"), shop.pulls]).toEqual([["main"], []]);
});

test.each([
  ["pushDefault", { "remote.pushDefault": "fork" }, "me"],
  ["pushRemote before pushDefault", { "remote.pushDefault": "fork", "branch.main.pushRemote": "other" }, "friend"],
])("from a fork, it follows %s", async (_what, settings, owner) => {
  const shop = await open({ origin: "team", fork: "me", other: "friend" });
  for (const [key, value] of Object.entries(settings)) shop.git("config", key, value);
  const branch = await shop.ready();
  await shop.land("api", { pr: true });
  expect(["team", "me", "friend"].filter((each) => shop.branchesOf(each).includes(branch))).toEqual([owner]);
  expect(shop.pulls).toMatchObject([{ repositoryId: "team/app", headRefName: `${owner}:${branch}` }]);
});

test.each([
  ["the upstream of a cloned fork", { origin: "me", upstream: "team" }, "me"],
  ["the one that the target tracks, if that is not origin", { work: "team", origin: "me" }, "team"],
])("the base is %s", async (_what, remotes, owner) => {
  const shop = await open(remotes);
  const branch = await shop.ready();
  await shop.land("api", { pr: true });
  expect(shop.pulls).toMatchObject([{ repositoryId: "team/app", headRefName: `${owner}:${branch}` }]);
});

test("a single-branch clone replaces what it pushed before, and never another's commit", async () => {
  const shop = await open();
  const branch = await shop.ready();
  const { url } = await shop.land("api", { pr: true, squash: true });
  await shop.sh("api", "echo 2 > api.txt");
  expect((await shop.land("api", { pr: true, squash: true })).url).toBe(url);
  expect([shop.forge("team", "show", `${branch}:api.txt`), shop.pulls.length]).toEqual(["2", 1]);
  const theirs = shop.forge("team", "commit-tree", "-p", branch, "-m", "Theirs", `${branch}^{tree}`);
  shop.forge("team", "update-ref", `refs/heads/${branch}`, theirs);
  await shop.sh("api", "echo 3 > api.txt");
  expect((await refusal(shop.land("api", { pr: true }))).message).toContain("Someone else has pushed");
  expect(shop.forge("team", "rev-parse", branch)).toBe(theirs);
});

test("work that follows a closed pull request gets a new one", async () => {
  const shop = await open();
  await shop.ready();
  await shop.land("api", { pr: true });
  shop.pulls[0].state = "CLOSED";
  await shop.sh("api", "echo 2 > api.txt");
  expect((await shop.land("api", { pr: true })).url).toBe(`http://${HOST}/team/app/pull/2`);
});

test("--draft opens a draft, and needs --pr", async () => {
  const shop = await open();
  await shop.ready();
  expect((await shop.cli(["land", "api", "--draft"])).stderr).toContain("Add --pr");
  await shop.cli(["land", "api", "--pr", "--draft"]);
  expect(shop.pulls).toMatchObject([{ draft: true }]);
});

test("a repository with no remote is told so", async () => {
  const shop = await open();
  shop.git("remote", "remove", "origin");
  await shop.ready();
  expect((await refusal(shop.land("api", { pr: true }))).message).toContain("has no remote");
});

test("a fork's base may be named by an alias of SSH's", async () => {
  const shop = await open({ origin: "team", fork: "me" });
  shop.git("remote", "set-url", "origin", "git@work.localhost:team/app.git");
  shop.git("config", "remote.pushDefault", "fork");
  const branch = await shop.ready();
  await shop.land("api", { pr: true });
  expect(shop.pulls).toMatchObject([{ repositoryId: "team/app", headRefName: `me:${branch}` }]);
});
