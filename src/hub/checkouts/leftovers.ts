/** The worktrees in the home, whether or not a session still has them. */

import type { Result } from "../../protocol/methods/index.js";
import type { Environment } from "../../system/home.js";
import { run } from "../../system/run.js";
import type { Worktree } from "../../workspace/checkout.js";
import type { Services } from "../services.js";
import type { Session } from "../session/session.js";
import { usersOf } from "./making.js";

export async function listWorktrees(services: Services): Promise<Result<"_acpmux/worktree/list">["worktrees"]> {
  const listed = [];
  for (const { path, branch } of services.worktrees.all()) {
    const { stdout } = await run({ argv: ["du", "-sk", path], cwd: "/", env: { PATH: "/usr/bin:/bin" } });
    listed.push({
      path,
      branch,
      sessionId: holderOf(services, path)?.id ?? null,
      bytes: 1024 * (Number.parseInt(stdout.toString(), 10) || 0),
    });
  }
  return listed;
}

export async function collectWorktrees(
  services: Services,
  env: Environment,
  force: boolean,
): Promise<Result<"_acpmux/worktree/gc">> {
  const result = { removed: [] as string[], kept: [] as string[] };
  for (const worktree of services.worktrees.all()) {
    if (holderOf(services, worktree.path) || services.worktrees.isBeingMade(worktree)) continue;
    const kept = await discard(services, worktree, env, force);
    if (kept) result.kept.push(kept);
    else result.removed.push(worktree.path);
  }
  return result;
}

/** Removes a worktree that has lost its session. Resolves with why it was kept, if it was. */
export async function discard(
  services: Services,
  worktree: Worktree,
  env: Environment,
  force: boolean,
): Promise<string | undefined> {
  const [user] = usersOf(services, worktree);
  return user
    ? `Kept the worktree ${worktree.path}: ${user.name} works in it.`
    : services.worktrees.remove(worktree, env, { force });
}

function holderOf({ sessions }: Services, path: string): Session | undefined {
  return sessions.all().find(({ record }) => record.worktree?.path === path);
}
