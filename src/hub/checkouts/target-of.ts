import { AcpmuxError } from "../../protocol/errors.js";
import { AGENT_MARKER } from "../../system/environment.js";
import type { Checkout } from "../../workspace/checkout.js";
import { worktreesOf } from "../../workspace/repository.js";
import type { Target } from "../../workspace/target.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

/** Marks the git processes of a land, so that the next daemon can wait for them. */
export const landMarker = ({ id }: Session) => `land-${id}`;

/** The branch that a checkout lands on, with the checkout that has that branch now, if there is one. */
export async function targetOf(
  services: Uses<"machine" | "worktrees">,
  worker: Session,
  checkout: Checkout,
): Promise<Target> {
  const branch = await checkout.target();
  if (!branch)
    throw new AcpmuxError(
      "land.no_target",
      `${worker.name} began on no branch, so there is none to land on. Commit its work in ${checkout.worktree.path}, and merge ${checkout.worktree.branch} by hand.`,
    );
  const variables = { [AGENT_MARKER]: landMarker(worker) };
  const { gitDir } = checkout.worktree;
  const own = services.worktrees.all().find((each) => each.clone && each.gitDir === gitDir && each.branch === branch);
  const clone = own && services.worktrees.open(own, worker.environment, variables);
  if (clone) return { branch, git: clone.git, clone };
  const folder = (await worktreesOf(checkout.repository)).find((each) => each.branch === branch && !each.isGone)?.path;
  return {
    branch,
    git: folder === undefined ? undefined : services.machine.git(folder, worker.environment).with(variables),
  };
}
