import { AcpmuxError } from "../../protocol/errors.js";
import type { Result } from "../../protocol/methods/index.js";
import { differenceOf } from "../../workspace/diff.js";
import { assertStillThere } from "../../workspace/reversal.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { markFiles } from "./marks.js";

/** What a session's latest land brought. It is read from the repository, so it needs no worktree. */
export async function landedDiff(
  services: Uses<"catalog" | "machine" | "worktrees">,
  session: Session,
  options: { paths?: string[]; withPatch: boolean },
): Promise<Result<"_acpmux/diff">> {
  const { name, worktree, lastSpan, landed } = session.record;
  if (!worktree || !lastSpan) throw new AcpmuxError("worktree.none", `${name} has no land to show.`);
  const checkout = services.worktrees.open(worktree, session.environment);
  await assertStillThere(checkout.repository, name, lastSpan);
  const difference = await differenceOf(checkout.repository, lastSpan.from, lastSpan.to, options);
  const weakened = landed?.evidence?.weakened.slice();
  return {
    ...{ ...difference, base: lastSpan.from, commit: lastSpan.to, landed: true },
    files: await markFiles(services, session, checkout, difference.files),
    weakened: weakened?.length ? weakened : undefined,
  };
}
