/** Works out the commit that a land would move its target to. No checkout and no branch is changed here. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { ChangedFile } from "../protocol/rows.js";
import type { Checkout } from "./checkout.js";
import { asThePerson, type CommitTree } from "./commits.js";
import { filesBetween } from "./diff.js";
import { vetFilteredFiles } from "./filtered-files.js";
import { mergeTrees } from "./repository.js";
import type { Reversal } from "./reversal.js";
import type { Snapshot } from "./snapshot.js";

export interface Candidate {
  /** Where the target is, and where it would go. */
  tip: string;
  commit: string;
  /** The worker's history merged with `tip`. It has the same tree as `commit`. */
  merged: string;
  files: ChangedFile[];
  /** Why the worker's own commits cannot land as they are, if they cannot. */
  squashedFor?: keyof typeof SQUASH_REASONS;
}

export const SQUASH_REASONS = {
  dropped: "its history holds commits that the target does not have, and that are not its own",
  unsigned: "you sign your commits, and it could not",
  filtered: "its history holds versions of filtered files that may not have been through their filter",
};

/** What the commits that land a worker's work say of it. */
export interface Account {
  name: string;
  title?: string;
  report?: string;
  trailers: string;
}

/** A worker's snapshot, as the commits that would land it. */
export class Work {
  private constructor(
    private readonly checkout: Checkout,
    readonly snapshot: Snapshot,
    readonly account: Account,
    private readonly commitTree: CommitTree,
    /** The snapshot as a commit of the person's. */
    readonly commit: string,
    private readonly tree = snapshot.tree,
  ) {}

  static async of(checkout: Checkout, snapshot: Snapshot, account: Account): Promise<Work> {
    const commitTree = await asThePerson(checkout);
    const parents = snapshot.parents.flatMap((parent) => parent ?? []);
    const message = paragraphs(account.title ?? defaultSubject(account.name), account.trailers);
    const commit = snapshot.commit === parents[0] ? snapshot.commit : await commitTree(snapshot.tree, parents, message);
    return new Work(checkout, snapshot, account, commitTree, commit);
  }

  /** The same work, with one more commit that takes a part of it out again. */
  async without(part: Reversal): Promise<Work> {
    const { checkout, snapshot, account } = this;
    const { commit } = await part.candidateOn(this.commit, `${account.name}'s`);
    return new Work(
      checkout,
      snapshot,
      account,
      this.commitTree,
      commit,
      await checkout.store.run("rev-parse", `${commit}^{tree}`),
    );
  }

  /** The change from the snapshot's base, and nothing else, on top of `tip`. `branch` names the target in a refusal. */
  async candidateOn(tip: string, branch: string, squash: boolean): Promise<Candidate> {
    const { checkout, snapshot, account, commit: work } = this;
    const { name, report, trailers } = account;
    const { store } = checkout;
    const nothing = { tip, commit: tip, merged: tip, files: [] };
    if (snapshot.commit === snapshot.base || (await store.contains(tip, work))) return nothing;
    const { tree, conflicts } = await mergeTrees(store, tip, work, snapshot.base);
    if (conflicts.length > 0) {
      const step = (await store.contains(tip, snapshot.base))
        ? `git merge ${tip.slice(0, 12)}`
        : `git rebase --onto ${tip.slice(0, 12)} ${snapshot.base.slice(0, 12)}`;
      throw new AcpmuxError(
        "land.conflict",
        `${name}'s work conflicts with ${branch} in ${someOf(conflicts, 20)}. Nothing was landed. In its checkout, ` +
          `commit, run \`${step}\`, resolve the conflicts and commit again.`,
      );
    }
    const files = await filesBetween(store, tip, tree);
    const squashedFor = await this.whyNotAsItIs(tip, files);
    const isSquashed = squash || squashedFor !== undefined;
    if (isSquashed && files.length === 0) return nothing;
    const isAhead = tree === this.tree && (await store.contains(work, tip));
    const merged = isAhead
      ? work
      : await this.commitTree(tree, [tip, work], paragraphs(`Merge the work of ${name}`, trailers));
    // The worker's own commits are never reworded, so a report goes into the commit that merges them.
    const parents = isSquashed || (report && (await this.isAllUncommitted())) ? [tip] : [tip, work];
    const commit = isSquashed || report ? await this.commitTree(tree, parents, await this.message()) : merged;
    return { tip, commit, merged, files, squashedFor };
  }

  /** The subjects of the worker's own commits, oldest first. */
  async subjects(): Promise<string[]> {
    const own = [this.commit, `^${this.snapshot.base}`, "--"];
    const listed = await this.checkout.store.run(
      "rev-list",
      "--reverse",
      "--no-merges",
      "--no-commit-header",
      "--format=%s",
      ...own,
    );
    return listed.split("\n").filter(Boolean);
  }

  private async whyNotAsItIs(tip: string, files: ChangedFile[]): Promise<Candidate["squashedFor"]> {
    const { checkout, commit: work } = this;
    const written = files.flatMap(({ path, status }) => (status === "deleted" ? [] : path));
    if (await vetFilteredFiles(checkout, tip, work, written)) return "filtered";
    const count = (...known: string[]) => checkout.store.run("rev-list", "--count", work, "--not", ...known, "--");
    const [brought, own] = await Promise.all([count(tip), count(tip, ...(await checkout.targetHistory()))]);
    if (brought !== own || (checkout.worktree.holdsDropped && own !== "1")) return "dropped";
    if (!(await checkout.setup()).signs) return undefined;
    const commits = await checkout.store.list("rev-list", "--header", work, `^${tip}`, "--");
    return commits.every((text) => /^gpgsig/m.test(text.split("\n\n", 1)[0] ?? "")) ? undefined : "unsigned";
  }

  private async isAllUncommitted(): Promise<boolean> {
    const { base, parents } = this.snapshot;
    return parents.join() === base && (await this.checkout.store.commitOf(`${this.commit}^`)) === base;
  }

  private async message(): Promise<string> {
    const { name, title, report, trailers } = this.account;
    const subjects = (await this.subjects()).filter((subject) => subject !== title);
    if (!title && subjects.length === 1) return paragraphs(subjects[0]?.slice(0, 1000), report, trailers);
    const list = subjects.slice(0, 100).map((subject) => `- ${subject.slice(0, 200)}`);
    return paragraphs(title ?? defaultSubject(name), report, list.join("\n"), trailers);
  }
}

export function paragraphs(...texts: (string | undefined | false)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/** For work that its agent did not commit. */
export function defaultSubject(name: string): string {
  return `Add the work of ${name}`;
}
