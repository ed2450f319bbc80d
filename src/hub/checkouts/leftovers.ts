import type { Result } from "../../protocol/methods/index.js";
import type { Environment } from "../../system/home.js";
import type { Worktree } from "../../workspace/checkout.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { usersOf } from "./making.js";

/** The worktrees in the home, whether or not a session still has them. */
export class Leftovers {
  private clearing: Promise<void> | undefined;

  constructor(private readonly services: Uses<"sessions" | "worktrees">) {}

  /** Finishes the removals that the last daemon began. */
  async recover(): Promise<void> {
    const { worktrees } = this.services;
    await Promise.all([
      this.halfMadeGone(),
      ...worktrees.released().map((each) => this.discard(each, process.env, false)),
    ]);
  }

  /** Resolves once the checkouts that the last daemon left half made are gone, and their paths and branches are free. */
  halfMadeGone(): Promise<void> {
    this.clearing ??= this.services.worktrees.recover();
    return this.clearing;
  }

  async list(): Promise<Result<"_acpmux/worktree/list">["worktrees"]> {
    const { worktrees } = this.services;
    const listed = [];
    for (const worktree of worktrees.all()) {
      const { path, branch } = worktree;
      listed.push({
        path,
        branch,
        sessionId: this.holderOf(path)?.id ?? null,
        bytes: await worktrees.sizeOf(worktree),
      });
    }
    return listed;
  }

  async collect(env: Environment, force: boolean): Promise<Result<"_acpmux/worktree/gc">> {
    const { worktrees } = this.services;
    const result = { removed: [] as string[], kept: [] as string[] };
    for (const worktree of worktrees.all()) {
      if (this.holderOf(worktree.path) || worktrees.isBeingMade(worktree)) continue;
      const kept = await this.discard(worktree, env, force);
      if (kept) result.kept.push(kept);
      else result.removed.push(worktree.path);
    }
    return result;
  }

  /** Removes a worktree that has lost its session. Resolves with why it was kept, if it was. */
  async discard(worktree: Worktree, env: Environment, force: boolean): Promise<string | undefined> {
    const { worktrees } = this.services;
    const [user] = usersOf(this.services, worktree);
    const kept = user
      ? `Kept the worktree ${worktree.path}: ${user.name} works in it.`
      : await worktrees.remove(worktree, env, { force });
    if (kept) worktrees.setReleased(worktree, false);
    return kept;
  }

  private holderOf(path: string): Session | undefined {
    return this.services.sessions.all().find(({ record }) => record.worktree?.path === path);
  }
}
