import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type Explanation, explained, messageOf } from "../protocol/errors.js";
import { isWithin } from "../protocol/paths.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { AGENT_MARKER } from "../system/environment.js";
import { entriesOf, removeFolder } from "../system/files.js";
import type { Environment, Home } from "../system/home.js";
import { Lanes } from "../system/lanes.js";
import { log } from "../system/log.js";
import { run } from "../system/run.js";
import type { Worktree } from "./checkout.js";
import { asCommitId, Checkout } from "./checkout.js";
import { addToRepository, baseRefOf, checkOut, copyIncluded } from "./fill-checkout.js";
import { shareBranch } from "./finished-work.js";
import { type Git, outputOf } from "./git.js";
import { ObjectStore } from "./object-store.js";
import { type Prepared, stampsOf } from "./prepared.js";
import { assertCheckout, gitDirOf, worktreesOf } from "./repository.js";
import { Snapshots } from "./snapshots.js";
import { updateSubmodules } from "./submodules.js";
import { unsavedWork } from "./unsaved-work.js";

/** A stored format. It is written before the first file is, and deleted after the last. */
interface Entry {
  worktree: Worktree;
  prepared: Prepared;
  /** The checkout is half made or half removed, and holds nothing to keep. */
  disposable?: boolean;
  /** The session has been removed, and nobody has looked yet whether the checkout holds work. */
  released?: boolean;
}

export interface Origin {
  /** Git in the folder that the checkout is made from. */
  git: Git;
  /** The sandbox's clone that this folder is in, if it is in one. */
  clone?: Checkout;
  /** Set where a sandbox works in place: the one `.git` that it cannot have written. */
  onlyOf?: string;
}

/** What checkouts need of the machine that they are on. */
export interface CheckoutMachine {
  /** With a `clone`, git runs in a sandbox around that clone. */
  git(folder: string, env: Environment, clone?: Worktree): Git;
  end(marker: string): Promise<void>;
}

/** Marks git in a checkout, so that a forced removal need not wait for one that is stuck. */
const markerOf = ({ path }: Worktree) => `checkout-${basename(path)}`;

/** The checkouts in the home: making them, finding them and removing them. */
export class Worktrees {
  readonly root: string;
  /** Where the clean checkouts for checks are. */
  readonly checks: string;
  readonly snapshots = new Snapshots();
  private readonly stores: string;
  private readonly table: Table<Entry>;
  private readonly entries: Map<string, Entry>;
  /**
   * One lane for each checkout, and one for each repository, because git fails when two commands change the list of
   * worktrees at once. Nothing that reads a checkout's files runs in its repository's lane, where it could hold up others.
   */
  private readonly lanes = new Lanes();

  constructor(
    home: Home,
    private readonly store: Store,
    private readonly machine: CheckoutMachine,
  ) {
    this.root = join(realpathSync(home.dir), "worktrees");
    this.checks = join(realpathSync(home.dir), "checks");
    this.stores = join(realpathSync(home.dir), "stores");
    this.table = store.table("checkouts");
    this.entries = new Map(this.table.load().map((entry) => [entry.worktree.path, entry]));
  }

  /** Clones are kept apart, so that none can be taken for a worktree that is safe to run git in. */
  get clones(): string {
    return join(this.root, ".sandboxed");
  }

  open(worktree: Worktree, env: Environment, variables: Record<string, string> = {}): Checkout {
    const prepared = this.entries.get(worktree.path)?.prepared ?? {};
    const git = this.machine.git(worktree.path, env, worktree.clone ? worktree : undefined);
    return new Checkout(
      worktree,
      prepared,
      git.with({ [AGENT_MARKER]: markerOf(worktree), ...variables }),
      this.repositoryOf(worktree, env).with(variables),
      new ObjectStore(this.stores, worktree.gitDir),
    );
  }

  /** Git in the real repository that a checkout belongs to. */
  repositoryOf({ gitDir }: Pick<Worktree, "gitDir">, env: Environment): Git {
    return this.machine.git(gitDir, env).with({ GIT_DIR: gitDir });
  }

  isBeingMade({ path }: Worktree): boolean {
    return this.entries.get(path)?.disposable === true;
  }

  paths(): string[] {
    return [...this.entries.keys()];
  }

  released(): Worktree[] {
    return [...this.entries.values()].flatMap(({ worktree, released }) => (released ? worktree : []));
  }

  /** Set in the commit that removes the session, so that the next daemon finishes the job after a crash. */
  setReleased(worktree: Worktree, released: boolean): void {
    const entry = { worktree, prepared: {}, ...this.entries.get(worktree.path), released };
    this.entries.set(worktree.path, entry);
    this.table.put(worktree.path, entry);
  }

  async sizeOf({ path }: Worktree): Promise<number> {
    const { stdout } = await run({ argv: ["du", "-sk", path], cwd: "/", env: { PATH: "/usr/bin:/bin" } });
    return 1024 * (Number.parseInt(stdout.toString(), 10) || 0);
  }

  /** The checkout that a path is in. */
  around(path: string): Worktree | undefined {
    return [...this.entries.values()].find(({ worktree }) => isWithin(path, worktree.path))?.worktree;
  }

  /** The checkouts on record, and any other folder that release 0.1.0 left here. */
  all(): Worktree[] {
    const names = existsSync(this.root) ? readdirSync(this.root).filter((name) => !name.startsWith(".")) : [];
    const unrecorded = names.map((name) => join(this.root, name)).filter((path) => !this.entries.has(path));
    const found = unrecorded.map((path) => {
      const gitDir = existsSync(join(path, ".git")) ? gitDirOf(path) : join(path, ".git");
      return { path, branch: `acpmux/${basename(path)}`, source: dirname(gitDir), gitDir };
    });
    return [...[...this.entries.values()].map(({ worktree }) => worktree), ...found];
  }

  /** Finishes removing what the last daemon had half made or half removed. */
  async recover(): Promise<void> {
    // Nothing is known of what their last checks did to them.
    const stale = ["open", "sandboxed"].flatMap((kind) => entriesOf(join(this.checks, kind)));
    for (const folder of stale)
      void removeFolder(folder).catch((error) => log("cannot remove a clean checkout", error));
    for (const { worktree, disposable } of [...this.entries.values()])
      if (disposable) await this.remove(worktree, process.env, { force: true });
  }

  /**
   * Decides where a checkout of `origin` goes, and what it begins at. `cwd` corresponds to the origin's folder. `owner` is
   * the checkout whose branch `base` names, which an origin that is a clone does not have.
   */
  async plan(origin: Origin, label: string, options: { base?: string; owner?: Checkout; clone: boolean }) {
    const { git, clone: within } = origin;
    return explained(notMade(git.folder), async () => {
      if (!within) await assertCheckout(git);
      const gitDir =
        within?.worktree.gitDir ?? (await git.run("rev-parse", "--path-format=absolute", "--git-common-dir"));
      if (origin.onlyOf !== undefined && gitDir !== origin.onlyOf) throw new Error("a sandbox made that repository");
      const top = within?.worktree.path ?? (await git.run("rev-parse", "--show-toplevel"));
      const named = options.base ?? "HEAD";
      const owner = options.owner?.worktree.gitDir === gitDir ? options.owner : undefined;
      const commit = await (owner ? shareBranch(owner) : git.commitOf(named));
      if (!commit) throw new Error(options.base ? `there is no commit or branch "${named}"` : "it has no commit yet");
      const base = within ? await within.publish(asCommitId(commit)) : commit;
      await within?.publishBranch();
      const slug = label.replaceAll(".", "-");
      const isNameTaken = await this.repositoryOf({ gitDir }, git.env).commitOf("refs/heads/acpmux");
      const worktree: Worktree = {
        path: join(options.clone ? this.clones : this.root, slug),
        branch: `acpmux${isNameTaken ? "-" : "/"}${slug}`,
        ...{ source: git.folder, gitDir, base, clone: options.clone || undefined },
        target: (owner ?? within)?.worktree.branch ?? (await branchFor(git, options.base, base)),
      };
      return { worktree, cwd: join(worktree.path, relative(top, git.folder)) };
    });
  }

  /** Decides where a checkout goes that will be made later, from the branch of `parent` as that is then. It runs no git. */
  planBelow(parent: Worktree, folder: string, label: string, clone: boolean): { worktree: Worktree; cwd: string } {
    const slug = label.replaceAll(".", "-");
    const worktree = {
      path: join(clone ? this.clones : this.root, slug),
      branch: `${parent.branch.slice(0, "acpmux/".length)}${slug}`,
      ...{ source: folder, gitDir: parent.gitDir, clone: clone || undefined, target: parent.branch },
    };
    return { worktree, cwd: join(worktree.path, relative(parent.path, folder)) };
  }

  /** Makes the checkout, or nothing at all. It is disposable until `keep`. Resolves with any warnings. */
  create(worktree: Worktree, cwd: string, origin: Origin): Promise<string[]> {
    const { git } = origin;
    return explained(notMade(git.folder), async () => {
      const entry: Entry = { worktree, prepared: {}, disposable: true };
      await this.lanes.run(worktree.path, () => this.save(entry));
      try {
        mkdirSync(worktree.clone ? worktree.path : this.root, { recursive: true });
        const checkout = this.open(worktree, git.env);
        await this.lanes.run(worktree.gitDir, () => addToRepository(checkout, worktree.base ?? "HEAD"));
        await checkOut(checkout, worktree.base ?? "HEAD");
        const unfilled = await updateSubmodules(checkout.git, worktree.gitDir, origin.clone ? [origin.clone.git] : []);
        const top = git.in(resolve(git.folder, relative(cwd, worktree.path)));
        const { copied, warnings } = await copyIncluded(top, checkout.git);
        Object.assign(checkout.prepared, stampsOf(worktree.path, copied));
        if (cwd !== worktree.path) outputOf(await checkout.git.exec(["mkdir", "-p", cwd]));
        return [...unfilled.map(({ path, why }) => `The submodule ${path} is empty: ${why}`), ...warnings];
      } catch (error) {
        await this.remove(worktree, git.env, { force: true });
        throw error;
      }
    });
  }

  /** Records it as a session's, together with what has been prepared in it. */
  keep({ worktree, prepared }: Pick<Checkout, "worktree" | "prepared">): void {
    const entry = { worktree, prepared };
    this.entries.set(worktree.path, entry);
    this.table.put(worktree.path, entry);
  }

  async isLocked(worktree: Worktree, env: Environment): Promise<boolean> {
    const listed = worktree.clone ? [] : await worktreesOf(this.repositoryOf(worktree, env));
    return listed.some(({ path, isLocked }) => path === worktree.path && isLocked);
  }

  /** Removes a checkout and its branch, unless that could lose work. Resolves with why it was kept, if it was. */
  async remove(
    worktree: Worktree,
    env: Environment,
    { force = false, inBackground = false } = {},
  ): Promise<string | undefined> {
    const { path, branch, gitDir } = worktree;
    if (force) await this.machine.end(markerOf(worktree));
    return this.lanes.run(path, async () => {
      const repository = this.repositoryOf(worktree, env);
      try {
        const checkout = this.open(worktree, env);
        // A removal that was cut short has been judged already.
        const isDecided = force || this.isBeingMade(worktree);
        const isLocked = !isDecided && (await this.isLocked(worktree, env));
        if (isLocked) return `Kept ${path} (branch ${branch}): it is locked. \`git worktree unlock\` frees it.`;
        const work = isDecided ? undefined : await unsavedWork(checkout);
        if (work) return `Kept ${path} (branch ${branch}): ${work}.`;
        await this.save({ worktree, prepared: {}, disposable: true });
        await (inBackground ? this.throwAway(path) : removeFolder(path));
        await this.lanes.run(gitDir, async () => {
          if (!worktree.clone) await repository.ask("worktree", "remove", "--force", "--force", path);
          await repository.ask("branch", "-D", branch);
          if (worktree.clone) await repository.ask("update-ref", "-d", baseRefOf(worktree));
          this.snapshots.forget(checkout);
          const isLast = [...this.entries.values()].every(
            (each) => each.worktree.path === path || each.worktree.gitDir !== gitDir,
          );
          if (isLast) await checkout.objects.remove();
          this.entries.delete(path);
          this.table.delete(path);
        });
        return undefined;
      } catch (error) {
        return `Kept ${path} (branch ${branch}): ${messageOf(error)}.`;
      }
    });
  }

  /** Frees the path at once. The next daemon finishes a deletion that this one does not. */
  private async throwAway(path: string): Promise<void> {
    const bin = join(this.checks, "sandboxed", `discarded-${randomUUID()}`);
    try {
      mkdirSync(dirname(bin), { recursive: true });
      renameSync(path, bin);
    } catch {
      return removeFolder(path);
    }
    removeFolder(bin).catch((error) => log("cannot remove a landed worktree", error));
  }

  private async save(entry: Entry): Promise<void> {
    this.entries.set(entry.worktree.path, entry);
    this.table.put(entry.worktree.path, entry);
    // Removing a checkout is how a full disk gets free space again, so the removal does not wait for any.
    await this.store.committer.committed().catch(() => {});
  }
}

/** The branch that was named, here or on a remote. Else the one that is checked out, if that has the commit already. */
async function branchFor(git: Git, named: string | undefined, commit: string): Promise<string | undefined> {
  const full = named && (await git.ask("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", named));
  const name = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)$/.exec(full ?? "")?.[1];
  return name ?? ((await git.contains("HEAD", commit)) ? git.currentBranch() : undefined);
}

function notMade(source: string): Explanation {
  return {
    reason: "worktree.failed",
    sentence: (cause) => `Cannot make a worktree of ${source} (${cause}). Mend that, or start without a worktree.`,
  };
}
