import type { Failure } from "../../harness/failure.js";
import { asAcpmuxError } from "../../protocol/errors.js";
import { clock, type Timer } from "../../system/clock.js";
import { isToolUpdate } from "../../transcript/updates.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import { choiceText } from "../session/fallback-changes.js";
import type { Fallback } from "../session/record.js";
import type { Session } from "../session/session.js";
import type { FallbackMove } from "./fallback-move.js";
import { failedWith } from "./outcomes.js";
import { A_LIMIT, type Turns } from "./turns.js";

/** A shorter wait costs less than the conversation and the cache that a move loses. */
const PATIENCE_MS = 5 * 60_000;
/** How long a harness that has been refused gets to end its turn. Some would wait out the whole limit by themselves. */
const GRACE_MS = 15_000;

/** Decides when a session stops waiting for its provider, and goes on with its fallback. */
export class Fallbacks {
  private readonly timers = new Map<Session, Timer>();
  private readonly moving = new Set<Session>();

  constructor(
    private readonly services: Uses<"sessions">,
    private readonly move: FallbackMove,
    private readonly turns: Turns,
  ) {}

  readonly reactions: Reactions = {
    agent_answered: ({ session, turn, report: { failure } }) => {
      const running = session.record.turn;
      if (failure && running?.startSeq === turn && !running.cancelling && isLasting(session, failure))
        this.begin(session);
    },
    gate_closed: ({ session }) => this.reviewWait(session),
    request_refused: ({ session }) => this.watchTurn(session),
    // A tool call shows that the limit was over.
    agent_update: ({ session, update }) =>
      session.record.fallback?.waitingSince && isToolUpdate(update) && this.endWait(session),
    turn_ended: ({ session }) => this.endWait(session),
    prompt_dropped: ({ session }) => !session.isAtWork && this.endWait(session),
    prompt_queued: ({ session }) => void this.carryOut(session),
  };

  recover(): void {
    for (const session of this.services.sessions.all()) {
      void this.carryOut(session);
      this.reviewWait(session);
      this.watchTurn(session);
    }
  }

  /** Whether the session could fall back now. If not, it says why, which at a start is early enough to mend it. */
  vet(session: Session): boolean {
    const { fallback } = session.record;
    if (!fallback) return false;
    const verdict = this.move.judge(session, fallback);
    if ("refusal" in verdict) this.refuse(session, verdict.refusal);
    return !("refusal" in verdict);
  }

  /** For a session that waits for a limit, whether it met that itself or joined the others on its sign-in. */
  private reviewWait(session: Session): void {
    const { fallback } = session.record;
    const limit = session.blocker("limit");
    if (!fallback || !limit || !isQuota(limit.kind) || session.blocker("fallback")) return;
    const now = clock.now();
    const { waitingSince = now } = fallback;
    if (fallback.waitingSince === undefined) this.note(session, { waitingSince });
    if (isFarOff(limit.until) || now >= waitingSince + PATIENCE_MS) this.begin(session);
    else this.reviewAt(session, waitingSince + PATIENCE_MS);
  }

  /** For a turn whose harness may be waiting out a refusal that the meter has seen. */
  private watchTurn(session: Session): void {
    const { fallback, turn, refusedUntil } = session.record;
    if (!fallback || !turn || !isFarOff(refusedUntil)) return;
    clock.after(GRACE_MS, () => {
      const { turn: running, refusedUntil: until } = session.record;
      if (running?.startSeq !== turn.startSeq || running.cancelling || !isFarOff(until) || !this.begin(session)) return;
      this.turns.interrupt(session, { reason: "quota", message: "The provider refuses for now", because: A_LIMIT });
    });
  }

  private begin(session: Session): boolean {
    if (session.blocker("fallback") || !this.vet(session)) return false;
    this.services.sessions.apply(session, { type: "gate_closed", blocker: { reason: "fallback" } });
    void this.carryOut(session);
    return true;
  }

  /** A move that fails leaves the gate closed and fails what is queued. The next prompt tries it again. */
  private async carryOut(session: Session): Promise<void> {
    if (!session.blocker("fallback") || this.moving.has(session)) return;
    this.moving.add(session);
    try {
      const refusal = await this.move.run(session);
      if (refusal) this.refuse(session, refusal);
      this.services.sessions.apply(session, { type: "gate_opened", reason: "fallback" });
    } catch (error) {
      this.turns.dropQueue(session, failedWith(asAcpmuxError(error)));
    } finally {
      this.moving.delete(session);
    }
  }

  private refuse(session: Session, why: string): void {
    const { fallback } = session.record;
    const text = fallback && `It cannot fall back to ${choiceText(fallback)}: ${why}.`;
    if (!text || fallback.refusal === text) return;
    this.note(session, { refusal: text });
    this.services.sessions.apply(session, { type: "noted", event: { kind: "warning", text } });
  }

  private endWait(session: Session): void {
    this.timers.get(session)?.cancel();
    this.timers.delete(session);
    if (session.record.fallback?.waitingSince) this.note(session, { waitingSince: undefined });
  }

  private note(session: Session, fields: Partial<Fallback>): void {
    const { fallback } = session.record;
    if (fallback) this.services.sessions.apply(session, { type: "fallback_set", fallback: { ...fallback, ...fields } });
  }

  private reviewAt(session: Session, time: number): void {
    this.timers.get(session)?.cancel();
    const timer = clock.at(time, () => {
      this.timers.delete(session);
      if (this.services.sessions.has(session)) this.reviewWait(session);
    });
    this.timers.set(session, timer);
  }
}

/** An overload or a dropped connection is no reason to leave a harness for good. */
function isQuota(kind: Failure["kind"]): boolean {
  return kind === "quota" || kind === "rate_limit";
}

function isFarOff(time: number | undefined): boolean {
  return time !== undefined && time > clock.now() + PATIENCE_MS;
}

function isLasting({ record }: Session, { kind, resetsAt }: Failure): boolean {
  const ends = [resetsAt, record.refusedUntil].filter((time) => time !== undefined && time > clock.now());
  return isQuota(kind) && (ends.some(isFarOff) || (kind === "quota" && ends.length === 0));
}
