/** Takes landed work back by a new commit, so that no history is rewritten. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { Candidate } from "./candidate.js";
import type { Checkout } from "./checkout.js";
import { asThePerson } from "./commits.js";
import { filesBetween } from "./diff.js";
import type { Git } from "./git.js";
import { mergeTrees } from "./repository.js";

/** What one land brought: the difference between two commits. */
export interface Span {
  from: string;
  to: string;
}

export async function assertStillThere(git: Git, name: string, { from, to }: Span): Promise<void> {
  if ((await git.commitOf(from)) && (await git.commitOf(to))) return;
  throw new AcpmuxError(
    "worktree.none",
    `Git no longer has ${to.slice(0, 8)}, which landed ${name}'s work. That commit was squashed or dropped, and has been pruned since.`,
  );
}

/** The work of one session, to be taken out of a commit. `spans` are in the order in which they landed. */
export class Reversal {
  constructor(
    private readonly checkout: Checkout,
    private readonly name: string,
    private readonly spans: readonly Span[],
    private readonly message: string,
  ) {}

  async candidateOn(tip: string, branch: string): Promise<Candidate> {
    const { checkout, name } = this;
    const { store } = checkout;
    let tree = tip;
    for (const span of this.spans.toReversed()) {
      await assertStillThere(store, name, span);
      const merged = await mergeTrees(store, tree, span.from, span.to);
      if (merged.conflicts.length > 0)
        throw new AcpmuxError(
          "land.conflict",
          `${name}'s work cannot be taken out of ${branch} by itself, because later work has changed it in ${someOf(merged.conflicts, 20)}. ` +
            "Nothing was changed. Take the later work out first, or have a session do it.",
        );
      tree = merged.tree;
    }
    const files = await filesBetween(store, tip, tree);
    const commit = files.length > 0 ? await (await asThePerson(checkout))(tree, [tip], this.message) : tip;
    return { tip, commit, merged: commit, files };
  }
}
