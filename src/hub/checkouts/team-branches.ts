/** The branches that a session may know by name. A sandbox's clone has no refs but its own, so it learns them here. */

import { sees } from "../../authority/sandbox.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Result } from "../../protocol/methods/index.js";
import { within } from "../../system/clock.js";
import type { Checkout } from "../../workspace/checkout.js";
import { fetchWhatIsMissing, TEAM_REMOTE } from "../../workspace/clone.js";
import { shareBranch } from "../../workspace/finished-work.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { checkoutOf } from "./making.js";

type Services = Uses<"sessions" | "worktrees">;

/** The branches of the viewer's team in the viewer's repository, and their targets, each as it is now. */
export async function teamBranches(services: Services, viewer: Session): Promise<Result<"_acpmux/branches">> {
  const own = checkoutOf(services, viewer);
  const team = checkoutsSeenBy(services, viewer).filter(({ worktree }) => worktree.gitDir === own.worktree.gitDir);
  const names = new Set(team.flatMap(({ worktree: { branch, target } }) => (target ? [branch, target] : branch)));
  // A clone that cannot be read, or in which git is stuck, still has the branch that it last published.
  await within(LIMITS.lookSeconds * 1000, Promise.allSettled(team.map(shareBranch)));
  const refs = [...names].map((name) => `refs/heads/${name}`);
  const listed = await own.repository.run("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", ...refs);
  const branches = listed.split("\n").flatMap((line) => {
    const [commit = "", branch = ""] = line.split(" ");
    return names.has(branch) ? { branch, commit } : [];
  });
  const { sparse } = await own.setup();
  for (const { branch, commit } of branches)
    if (team.some(({ worktree }) => worktree.target === branch))
      await fetchWhatIsMissing(own, commit, sparse?.patterns).catch(() => {});
  return { branches };
}

/** The checkout whose branch `name` is, as a row gives that branch or as a clone has fetched it. */
export function checkoutWithBranch(services: Services, viewer: Session | null, name: string): Checkout | undefined {
  return checkoutsSeenBy(services, viewer).find(({ worktree: { branch } }) =>
    [branch, `${TEAM_REMOTE}/${branch}`].includes(name),
  );
}

/** With no viewer, it is the person who looks. */
function checkoutsSeenBy(services: Services, viewer: Session | null): Checkout[] {
  return services.sessions
    .all()
    .filter((each) => each.worktree && (!viewer || sees({ kind: "session", session: viewer }, each)))
    .map((each) => checkoutOf(services, each));
}
