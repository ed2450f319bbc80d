/** Where a new session works: in which checkout, and what its sandbox holds. */

import { realPath } from "../../machine/folders.js";
import { AcpmuxError, someOf } from "../../protocol/errors.js";
import type { Frozen } from "../../protocol/json.js";
import { isWithin } from "../../protocol/paths.js";
import type { SandboxPaths } from "../../sandbox/sandbox-paths.js";
import { pathsOfClone } from "../../sandbox/sandbox-paths.js";
import type { Environment } from "../../system/home.js";
import type { Checkout, Worktree } from "../../workspace/checkout.js";
import { checkoutRootOf, gitDirOf, projectOf } from "../../workspace/repository.js";
import { uncommittedAt } from "../../workspace/target.js";
import { protectedIn } from "../agent/in-place.js";
import type { Made } from "../checkouts/making.js";
import { makeCheckout, originAt } from "../checkouts/making.js";
import { checkoutWithBranch } from "../checkouts/team-branches.js";
import { writableFolder } from "../levels/granted-paths.js";
import type { Uses } from "../services.js";
import type { Draft } from "./start-draft.js";
import { beginsLater } from "./start-ticket.js";

export interface Workplace {
  cwd: string;
  made?: Made;
  /** The worktree of a session that begins later, which is made only then. */
  planned?: Worktree;
  sandboxPaths?: Frozen<SandboxPaths>;
}

/** A sandbox implies a checkout of its own, except for a child that simply inherits its parent's sandbox. */
export function wantsCheckout({ work, folder, outerSandbox }: Draft, isSandboxed: boolean): boolean {
  if (work.base !== undefined && work.worktree === false)
    throw new AcpmuxError(
      "request.invalid",
      "A base is where a worktree begins, so it cannot go with --no-worktree. Leave one out.",
    );
  if (work.land) return true;
  const isImplied = isSandboxed && (!outerSandbox || Boolean(work.sandbox)) && checkoutRootOf(folder) !== undefined;
  return work.worktree ?? (work.base !== undefined || isImplied);
}

export async function makeWorkplace(
  services: Uses<"catalog" | "home" | "machine" | "sessions" | "worktrees">,
  draft: Draft,
  label: string,
  isSandboxed: boolean,
): Promise<Workplace> {
  const { folder, outerSandbox, env, work } = draft;
  if (wantsCheckout(draft, isSandboxed) && beginsLater(draft)) {
    const parent = draft.starter?.worktree;
    const { worktree: planned, cwd } =
      parent && isWithin(folder, parent.path)
        ? services.worktrees.planBelow(parent, folder, label, isSandboxed)
        : await services.worktrees.plan(originAt(services, folder, env), label, { clone: isSandboxed });
    return { cwd, planned, sandboxPaths: isSandboxed ? pathsOfClone(planned) : undefined };
  }
  if (wantsCheckout(draft, isSandboxed)) {
    const origin = originAt(services, folder, env);
    const { base } = work;
    const owner = base === undefined ? undefined : checkoutWithBranch(services, draft.starter, base);
    const made = await makeCheckout(
      services,
      origin,
      await services.worktrees.plan(origin, label, { base, owner, clone: isSandboxed }),
    );
    if (owner && owner.worktree.branch === made.worktree.target) made.warnings.push(...(await leftBehindIn(owner)));
    return { cwd: made.cwd, made, sandboxPaths: isSandboxed ? pathsOfClone(made.worktree) : undefined };
  }
  return {
    cwd: folder,
    sandboxPaths: isSandboxed ? (outerSandbox ?? (await inPlaceAt(services, folder, env))) : undefined,
  };
}

/** A reviewer would otherwise take the branch for all of the work. */
async function leftBehindIn({ git, prepared, worktree: { branch } }: Checkout): Promise<string[]> {
  const uncommitted = await uncommittedAt({ branch, git }).catch(() => []);
  const paths = [...uncommitted].filter((path) => !Object.hasOwn(prepared, path));
  return paths.length > 0 ? [`This worktree lacks what is not yet committed on ${branch}: ${someOf(paths)}.`] : [];
}

async function inPlaceAt(
  services: Uses<"catalog" | "home" | "machine">,
  folder: string,
  env: Environment,
): Promise<SandboxPaths> {
  const root = await writableFolder(services, folder, env);
  const top = checkoutRootOf(root);
  const gitDir = top && (await realPath(services.machine, gitDirOf(top)));
  return { root, project: projectOf(root), gitDir, inPlace: { top, ...(await protectedIn(services, root, env)) } };
}
