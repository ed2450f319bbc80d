import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeFolder } from "../system/files.js";
import type { Checkout } from "./checkout.js";
import { assertWhole, fetchWhatIsMissing, initClone } from "./clone.js";
import { copyIncluded, includedIn } from "./fill-checkout.js";
import type { Git } from "./git.js";
import { copyCommits } from "./object-store.js";
import { stampOf } from "./prepared.js";
import { affectsSetup, readsOf } from "./setup-inputs.js";
import { updateSubmodules } from "./submodules.js";

export interface Wanted {
  commit: string;
  /** A commit of the real repository that `commit` builds on, and the paths that differ from it. */
  tip: string;
  paths: string[];
  /** The checkouts that the work comes from. */
  sources: [Checkout, ...Checkout[]];
  /** The person's checkout, from which `.worktreeinclude` copies. */
  project: Git | undefined;
  setup: string | undefined;
  /** Makes `home`, for a check in a sandbox. */
  makeHome(): Promise<void>;
  /** Rejects if the setup fails. */
  runSetup(command: string): Promise<void>;
}

/**
 * `list` fails on a name with a line break in it, which the lists could not hold. `modes` is for the folders, whose
 * ctime says nothing, since it changes with every file that is added.
 */
const LIST = `export LC_ALL=C; nl='
'
list() { find checkout home -name "*$nl*" -exec false {} + -o -print >unsorted; sort unsorted; }
modes() { find checkout home -type d -exec ls -ldn {} + | awk '{ print $1, $NF }' | sort; }`;

/** Notes every file, and the time. The pause puts what the check writes after that time, on any file system's clock. */
const SEAL = `git diff --name-only --ignore-submodules=all HEAD; cd ..; cp -p checkout/.git/index index
${LIST}; list >sealed; modes >folders; touch time; sleep 0.02`;

/** The index may be the check's, so the one from before it is used. */
const CHANGED_SINCE_SEAL = "GIT_INDEX_FILE=$PWD/../index git diff --name-only --ignore-submodules=all HEAD";

/** Deletes what the last check added, and fails if it changed or deleted anything. No program can set a ctime back. */
const SWEEP = `cd ..; ${LIST}; list >found
[ -z "$(comm -23 sealed found | head -1)" ]
comm -13 sealed found | tr '\\n' '\\0' | xargs -0 rm -rf --
modes | cmp -s - folders
[ -z "$(find checkout home -cnewer time ! -type d ! -path checkout/.git/index | head -1)" ]
rm checkout/.git/index; cp -p index checkout/.git/index`;

/** Each use leaves a few objects behind. */
const MOST_USES = 100;

/**
 * A checkout that no agent has worked in, for checking a commit. It is kept between checks, and is then either put back
 * exactly as its setup left it, or made again from nothing.
 *
 * Its folder holds `checkout`, `home` and `cache`, which a check can write, and beside them the notes that a check cannot.
 */
export class CleanCheckout {
  readonly home: string;
  /** Packages that checks have fetched. No agent can write it, and it outlasts the checkout. */
  readonly cache: string;
  private readonly folder: string;
  private warm: { terms: string; reads: Set<string> | undefined; uses: number } | undefined;
  private changedBySetup = "";

  /** `git` is in `checkout`. */
  constructor(readonly git: Git) {
    this.folder = dirname(git.folder);
    this.home = join(this.folder, "home");
    this.cache = join(this.folder, "cache");
  }

  async prepare(wanted: Wanted): Promise<void> {
    const { project, setup, sources } = wanted;
    const included = project
      ? (await includedIn(project)).map((path) => [path, stampOf(join(project.folder, path))])
      : [];
    const terms = JSON.stringify([setup, included, await sources[0].setup()]);
    const { warm } = this;
    this.warm = undefined;
    const isReused =
      warm?.terms === terms && warm.uses < MOST_USES && (await this.reuse(wanted, warm.reads).catch(() => false));
    const state =
      warm && isReused ? { ...warm, uses: warm.uses + 1 } : { terms, uses: 1, reads: await this.rebuild(wanted) };
    await this.git.script(SEAL).then(
      (changed) => {
        this.changedBySetup = changed;
        this.warm = state;
      },
      async () => {
        this.changedBySetup = await this.git.script(CHANGED_SINCE_SEAL);
      },
    );
  }

  /** The tracked files that have changed since `prepare`. */
  async rewritten(): Promise<string[]> {
    const before = new Set(this.changedBySetup.split("\n"));
    return (await this.git.script(CHANGED_SINCE_SEAL)).split("\n").filter((path) => path && !before.has(path));
  }

  /** The next check begins from nothing. */
  cool(): void {
    this.warm = undefined;
  }

  remove(): Promise<void> {
    this.cool();
    return removeFolder(this.folder);
  }

  private async reuse(wanted: Wanted, reads: Set<string> | undefined): Promise<boolean> {
    const { git } = this;
    const { commit, setup } = wanted;
    await git.script(SWEEP);
    await this.bring(wanted);
    const listed = await git.run(
      "diff-tree",
      "-r",
      "-t",
      "-z",
      "--no-renames",
      "--ignore-submodules=none",
      "HEAD",
      commit,
    );
    for (const [, before, after, status, path = ""] of listed.matchAll(/:(\d+) (\d+) \w+ \w+ (\w)\0([^\0]+)\0/g)) {
      // Git does not write a file again for a change of its attributes.
      if ([before, after].includes("160000") || /(^|\/)\.git(attributes|modules)$/.test(path)) return false;
      if (before === "040000" && status === "M") continue;
      if (setup && affectsSetup(setup, reads, path, status !== "M")) return false;
    }
    await git.run("checkout", "--quiet", "--no-overwrite-ignore", "--detach", commit);
    await assertWhole(git);
    return true;
  }

  private async rebuild(wanted: Wanted): Promise<Set<string> | undefined> {
    const { git } = this;
    const { commit, sources, project, setup } = wanted;
    await Promise.all([git.folder, this.home].map(removeFolder));
    for (const folder of [git.folder, this.home]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Noting what the setup reads changes every file's ctime, which must not make git read them all again.
    await initClone(git, sources[0], { "core.trustctime": "false", "core.sparseCheckoutCone": "false" });
    await Promise.all([this.bring(wanted), wanted.makeHome()]);
    await git.run("checkout", "--quiet", "--detach", commit);
    await assertWhole(git);
    const unfilled = await updateSubmodules(
      git,
      sources[0].worktree.gitDir,
      sources.map((source) => source.git),
    );
    const needed = unfilled.find(({ isInUse }) => isInUse);
    if (needed)
      throw new Error(`the submodule ${needed.path} cannot be put at its commit for the check: ${needed.why}`);
    if (project) await copyIncluded(project, git);
    return setup ? readsOf(git, () => wanted.runSetup(setup)) : undefined;
  }

  /** Gives the checkout the commit's objects. A sparse one is widened to the folders that the work has changed. */
  private async bring({ commit, tip, paths, sources: [source] }: Wanted): Promise<void> {
    const { sparse } = await source.setup();
    const changed = new Set(paths.map((path) => (path.includes("/") ? `${dirname(path)}/**` : path)));
    const escaped = [...changed].map((path) => `/${path.replace(/[\\*?[ ](?!\*?$)/g, "\\$&")}\n`);
    const patterns = sparse && `${sparse.patterns}\n${escaped.join("")}`;
    await Promise.all([
      copyCommits(source.store, this.git, [commit], tip),
      fetchWhatIsMissing(source, commit, patterns),
    ]);
    if (patterns)
      await this.git.script("rm .git/info/sparse-checkout; cat >.git/info/sparse-checkout", [], { input: patterns });
  }
}
