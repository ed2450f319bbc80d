import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { Candidate } from "./candidate.js";
import type { Checkout } from "./checkout.js";
import { asThePerson } from "./commits.js";
import { filesBetween } from "./diff.js";
import { mergeTrees } from "./repository.js";

/** A commit of a team's target, to be merged into the team's own branch. */
export class Intake {
  constructor(
    private readonly checkout: Checkout,
    private readonly source: { name: string; commit: string },
  ) {}

  async candidateOn(tip: string, branch: string): Promise<Candidate> {
    const { store, worktree } = this.checkout;
    const { name, commit: theirs } = this.source;
    if (await store.contains(tip, theirs)) return { tip, commit: tip, merged: tip, files: [] };
    // A merge would keep the commits that the person has dropped.
    if (worktree.base && !(await store.contains(theirs, worktree.base)))
      throw new AcpmuxError("land.conflict", `${name} has been rewritten.`);
    const { tree, conflicts } = await mergeTrees(store, tip, theirs);
    if (conflicts.length > 0) throw new AcpmuxError("land.conflict", `The two conflict in ${someOf(conflicts, 20)}.`);
    const commit = (await store.contains(theirs, tip))
      ? theirs
      : await (await asThePerson(this.checkout))(tree, [tip, theirs], `Merge ${name} into ${branch}`);
    return { tip, commit, merged: commit, files: await filesBetween(store, tip, tree) };
  }
}
