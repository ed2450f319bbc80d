import { isNarrowedBy, levelOnFallback } from "../../authority/fallback.js";
import type { Level } from "../../authority/standing.js";
import type { Harness } from "../../config/catalog.js";
import { messageOf } from "../../protocol/errors.js";
import type { Agents } from "../agent/agents.js";
import type { ModeGuard } from "../agent/mode-guard.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Uses } from "../services.js";
import { choiceText } from "../session/fallback-changes.js";
import type { Fallback } from "../session/record.js";
import type { Session } from "../session/session.js";

type Verdict = { harness: Harness; level: Level } | { refusal: string };

const BY_DAEMON = { by: "daemon" } as const;

/** Moves a session whose gate is closed for it to its fallback. The record says which step is next, for any daemon. */
export class FallbackMove {
  constructor(
    private readonly services: Uses<"catalog" | "events" | "holds" | "machine" | "sessions" | "settings" | "store">,
    private readonly parts: { agents: Agents; guard: ModeGuard; sandboxes: Sandboxes },
  ) {}

  /** How the session would run there now, or why it cannot. */
  judge(session: Session, fallback: Fallback): Verdict {
    const { catalog, settings } = this.services;
    try {
      const harness = catalog.resolve(fallback.harness, session.environment);
      return { harness, ...levelOnFallback(session, session.harnessFamily, harness.family, settings.current) };
    } catch (error) {
      return { refusal: messageOf(error).replace(/\.$/, "") };
    }
  }

  /** Resolves with the refusal, if the session's level or the harness has changed so that it must stay. */
  async run(session: Session): Promise<string | undefined> {
    const { sessions } = this.services;
    await sessions.until(() => !session.record.turn || !sessions.has(session));
    do {
      if (session.agentState.phase === "launching") await session.agentState.done.catch(() => {});
      await this.parts.agents.end(session, { why: "the session goes on with its fallback", outcome: "cancelled" });
    } while (session.agent || session.agentState.phase === "launching");
    if (!sessions.has(session)) return undefined;
    const { fallback } = session.record;
    if (fallback) {
      const verdict = this.judge(session, fallback);
      if ("refusal" in verdict) return verdict.refusal;
      this.switchOver(session, fallback, verdict);
    }
    if (session.blocker("fallback")?.needsHome) await this.renewHome(session);
    return undefined;
  }

  /** All in one task, so that no commit has the new harness at the old level, or with the old HOME and an open gate. */
  private switchOver(session: Session, to: Fallback, { harness, level }: { harness: Harness; level: Level }): void {
    const { events, holds, sessions } = this.services;
    const { record, modes } = session;
    const from = choiceText({ harness: record.harness, model: record.model });
    const needsHome = level.sandbox !== undefined && to.harness !== record.harness;
    const event = { kind: "fell_back", from, to: choiceText(to) } as const;
    sessions.apply(session, { type: "fell_back", to, family: harness.family.name, event });
    sessions.apply(session, { type: "gate_closed", blocker: { reason: "fallback", needsHome } });
    if (session.blocker("limit")) sessions.apply(session, { type: "gate_opened", reason: "limit" });
    if (level === record.level) return;
    const why = `as near as ${to.harness} comes to its level on ${record.harness}`;
    sessions.apply(session, { type: "level_set", level, kind: "changed", why, who: BY_DAEMON });
    const subtree = session.subtree();
    for (const descendant of isNarrowedBy({ modes, level: record.level }, session) ? subtree.slice(1) : [])
      if (holds.hold(descendant, BY_DAEMON, session)) void this.parts.guard.enforce(descendant);
    if (session.blocker("barred")) holds.hold(session, BY_DAEMON);
    events.emit("levels_changed", { sessions: subtree });
  }

  private async renewHome(session: Session): Promise<void> {
    const { catalog, machine, sessions, store } = this.services;
    // The old HOME holds the old conversation, which the stored record names until this commit.
    await store.committer.committed();
    const sandbox = this.parts.sandboxes.of(session, "", catalog.resolve(session.record.harness, session.environment));
    const leftOut = sandbox ? await machine.sandboxes.renew(sandbox) : [];
    if (!sessions.has(session)) return machine.sandboxes.remove(session.id);
    const text = `Left out of the sandbox: ${leftOut.join("; ")}.`;
    if (leftOut.length > 0) sessions.apply(session, { type: "noted", event: { kind: "warning", text } });
  }
}
