/**
 * A land against plain git: the same edits are made by hand in a plain clone, and the target must end up as that does.
 * LAND_SEED and LAND_RUNS choose the scenarios, and TEST_GIT_BIN names a folder with another git.
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECK, CLONES, KINDS, openShaped, TRAITS } from "./support/shaped-workshop.js";

const SHAPES = [...Object.keys(CLONES), ...Object.keys(TRAITS)];
const SEED = Number(process.env.LAND_SEED ?? 1);
const RUNS = Number(process.env.LAND_RUNS ?? 2 * SHAPES.length);

const COMMIT_ALL = "git add -A --sparse; git commit -q --allow-empty -m Work";
const overlooked = (mark, path) => ({
  script: `git update-index --${mark} ${path}; echo overlooked >>${path}`,
  byHand: "true",
  staysIn: path,
});

/** What a worker does. `staysIn` is a file whose edit does not land, and must stay in the worker's checkout. */
const EDITS = {
  add: { script: "echo new >src/new; printf '\\0\\1\\2' >src/binary; : >src/empty" },
  "add in a new folder": { script: "mkdir -p fresh/deep; echo new >fresh/deep/file" },
  edit: { script: "sed -i '1s/edit/worker/' src/edit" },
  delete: { script: "rm src/delete" },
  rename: { script: "git mv src/rename src/renamed" },
  mode: { script: "chmod +x src/mode" },
  symlink: { script: "ln -s edit src/link; ln -s nowhere src/dangling" },
  "odd names": {
    script: `for name in 'a b' -n 'é ü' 'q"t' '[x]*' ':(top)' 'b\\s' $'t\\tb' $'n\\nl'; do echo "odd $name" >"src/$name"; done`,
  },
  "file to folder": { script: "rm src/file; mkdir src/file; echo within >src/file/within" },
  "folder to file": { script: "rm -r src/folder; echo flat >src/folder" },
  secrets: {
    script: "for kind in rot key; do echo hunter >>vault/old.$kind; echo hunter $kind >vault/new.$kind; done",
  },
  commit: { script: `echo committed >src/committed; ${COMMIT_ALL}` },
  "commit on another branch": {
    script: "git switch -qc side; echo side >src/side; git add src/side; git commit -qm Side src/side; git switch -q -",
    byHand: "true",
  },
  "merge the target": { script: `${COMMIT_ALL}; git merge -q --no-edit "$EARLY"`, byHand: "true" },
  stage: { script: "echo staged >src/staged; git add src/staged" },
  "force-add": { script: "echo forced >src/forced.log; git add -f src/forced.log" },
  "assume-unchanged": overlooked("assume-unchanged", "src/assumed"),
  "skip-worktree": overlooked("skip-worktree", "src/skipped"),
  "rely on the last commit": { script: "echo needs >src/needs-last" },
  "break the check": { script: "echo broken >src/broken" },
};

/** What the person does. `commits` changes main and is done by hand too. `saves` is a file that they leave uncommitted. */
const MEANWHILE = {
  nothing: {},
  commits: { commits: "sed -i '12s/edit/person/' src/edit; git commit -qam Person" },
  "commits on the same line": { commits: "sed -i '1s/edit/person/' src/edit; git commit -qam Person" },
  "drops a commit": { commits: "git reset -q --hard HEAD~" },
  "amends a commit": { commits: "echo amended >last.txt; git commit -qa --amend -m Amended" },
  "bumps the submodule": { commits: "git -C lib checkout -q v2; echo 2 >wanted-version; git commit -qam Bump" },
  "switches branch": { script: "git switch -qc elsewhere" },
  "starts a rebase": { script: "GIT_SEQUENCE_EDITOR='sed -i 1s/^pick/edit/' git rebase -qi HEAD~" },
  "edits another file": { saves: "src/persons" },
  "edits the same file": { saves: "src/edit" },
  "saves a file of the same name": { saves: "src/new" },
  "saves a file in the worker's checkout": { saves: "src/saved", inWorkers: true },
  "edits a file in the worker's checkout": { saves: "src/edit", inWorkers: true },
};

/** Mulberry32. */
function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** Every shape meets both kinds of checkout in turn, and the seed decides the rest. */
function scenario(run) {
  const random = randomFrom(SEED * 100_003 + run);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const shape = SHAPES[run % SHAPES.length];
  const clone = shape in CLONES ? shape : pick(Object.keys(CLONES));
  const meanwhile = pick(Object.keys(MEANWHILE));
  const traits = Object.keys(TRAITS).filter(
    (name) => random() < 0.15 || name === shape || (name === "submodule" && meanwhile === "bumps the submodule"),
  );
  const chances = {
    edit: 0.6,
    secrets: traits.includes("filter") || traits.includes("crypt") ? 1 : 0,
    "break the check": 0.1,
    // In a sparse checkout, git itself takes this mark off a file that is there.
    "skip-worktree": ["sparse", "blobless"].includes(clone) ? 0 : 0.15,
  };
  const edits = Object.keys(EDITS)
    .filter((name) => random() < (chances[name] ?? 0.25))
    .map((name) => ({ name, place: random() }))
    .sort((one, other) => one.place - other.place)
    .map(({ name }) => name);
  const kind = Object.keys(KINDS)[run % 2];
  return { run, clone, traits, kind, edits, meanwhile, when: pick(["before", "during"]) };
}

const EARLY_COMMIT = "echo early >early.txt; git add early.txt; git commit -qm Early";
const changesOf = (range) => `git diff --name-only --no-renames -z ${range}`;
const namesIn = (listing) => listing.split("\0").filter(Boolean).sort();
const changedLines = ({ patch }) => patch.split("\n").filter((line) => /^[+-]/.test(line));

/** What plain git makes of the scenario: the worker's change as one commit, picked onto main as the person left it. */
function byHand(shop, { edits, meanwhile }) {
  const hand = shop.clone("hand");
  shop.run(
    hand,
    `${edits.includes("merge the target") ? EARLY_COMMIT : ""}
    git tag base; git switch -qc work; echo work >src/work
    ${edits.map((name) => EDITS[name].byHand ?? EDITS[name].script).join("\n")}
    git add -A; git reset -q --soft base; git commit -qm Work; git switch -q main
    ${MEANWHILE[meanwhile].commits ?? ""}`,
  );
  const paths = namesIn(shop.run(hand, changesOf("base work")));
  if (shop.attempt(hand, "git cherry-pick work").status !== 0) return { paths, refusal: "land.conflict" };
  if (shop.attempt(hand, CHECK).status !== 0) return { paths, refusal: "land.check_failed" };
  return { paths, files: shop.run(hand, "git ls-tree -r main") };
}

/** Every reason that the land may be refused for. With none, it must go through. */
function reasonsToRefuse({ edits, meanwhile, when }, expected) {
  const { saves, inWorkers } = MEANWHILE[meanwhile];
  return [
    expected.refusal,
    edits.includes("break the check") && "land.check_failed",
    saves && !inWorkers && expected.paths.includes(saves) && "land.target_dirty",
    inWorkers && when === "before" && "land.changed",
    meanwhile === "starts a rebase" && "land.target_dirty",
  ].filter(Boolean);
}

const scenarios = Array.from({ length: RUNS }, (_, run) => scenario(run));

test.each(scenarios.map((each) => [`${SEED}/${each.run} ${JSON.stringify(each)}`, each]))("%s", async (_, plan) => {
  const { clone, traits, kind, edits, meanwhile, when } = plan;
  const shop = await openShaped(clone, traits);
  const expected = byHand(shop, plan);
  const workers = await shop.start(kind);
  const early = edits.includes("merge the target") ? shop.inProject(`${EARLY_COMMIT}; git rev-parse HEAD`) : "";
  const scripts = edits.map((name) => EDITS[name].script).join("\n");
  const said = await shop.work(`git --version; EARLY=${early}; echo work >src/work\n${scripts}`);
  expect(said.split("\n")[0]).toBe(shop.inProject("git --version"));

  const shown = await shop.diff();
  const shownPaths = shown.files.flatMap(({ path, from }) => (from ? [from, path] : path)).sort();
  expect(shownPaths).toEqual(expected.paths);

  const { commits, script, saves, inWorkers } = MEANWHILE[meanwhile];
  const savedIn = inWorkers ? workers : shop.project;
  const where = "git rev-parse HEAD; git branch --show-current";
  const left = {};
  function act() {
    shop.run(savedIn, saves ? `echo by the person >>${saves}` : (commits ?? script ?? ""));
    Object.assign(left, { tip: shop.inProject("git rev-parse main"), head: shop.inProject(where) });
  }
  if (when === "before") act();
  const order = { expect: shown.commit };
  const { landed, reason, message } = await (when === "before"
    ? shop.outcomeOfLand(order)
    : shop.landWhile(act, order));

  const reasons = reasonsToRefuse(plan, expected);
  if (landed) {
    expect(reasons).toEqual([]);
    expect(shop.inProject("git rev-parse main")).toBe(landed.commit);
    expect(shop.inProject("git ls-tree -r main")).toBe(expected.files);
    expect(namesIn(shop.inProject(changesOf(`${left.tip} main`)))).toEqual(shownPaths);
    expect(shop.inProject(`git rev-list main..${left.tip}`)).toBe("");
    const subjects = shop.inProject(`git log --format=%s ${left.tip}..main`).split("\n");
    expect(subjects.filter((subject) => ["Last", "Early", "Side"].includes(subject))).toEqual([]);
    if (traits.includes("signed")) expect(shop.inProject(`git log --format=%G? ${left.tip}..main | sort -u`)).toBe("G");
    shop.inProject("git push -q origin main:landed");
    const fresh = shop.clone("fresh", 'git clone -q -b landed "file://$ROOT/origin" .');
    expect(shop.attempt(fresh, CHECK).status).toBe(0);
    const guarded = [traits.includes("filter") && "'*.rot'", traits.includes("crypt") && "'*.key'"].filter(Boolean);
    for (const pattern of guarded)
      expect(shop.run(fresh, `git log -p --text --no-textconv -- ${pattern}`)).not.toContain("hunter");
  } else {
    expect(reasons, message).toContain(reason);
    expect(shop.inProject("git rev-parse main")).toBe(left.tip);
    expect(changedLines(await shop.diff())).toEqual(expect.arrayContaining(changedLines(shown)));
  }

  if (!landed || script) expect(shop.inProject(where)).toBe(left.head);
  expect(shop.inProject("git status --porcelain | cut -c4-")).toBe(saves && !inWorkers ? saves : "");
  if (saves) expect(readFileSync(join(savedIn, saves), "utf8")).toContain("by the person");
  const staying = edits.flatMap((name) => EDITS[name].staysIn ?? []);
  for (const path of staying) expect(readFileSync(join(workers, path), "utf8")).toContain("overlooked");
  const hasOwnBranch = edits.includes("commit on another branch");
  if (hasOwnBranch)
    expect(
      await (kind === "sandbox" ? shop.work("git show side:src/side") : shop.inProject("git show side:src/side")),
    ).toBe("side");
  const holdsMore = !landed || inWorkers || staying.length > 0 || (hasOwnBranch && kind === "sandbox");
  expect(existsSync(workers), landed?.kept).toBe(Boolean(holdsMore));
});
