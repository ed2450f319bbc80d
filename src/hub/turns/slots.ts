import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

interface Line {
  running: Set<Session>;
  waiting: Set<Session>;
}

/**
 * Limits how many children of one parent work at once. It cannot deadlock: a generation never waits for another's
 * slots, and a child that waits on its own family (a question to its parent, a sibling's result) holds none.
 */
export class Slots {
  private readonly lines = new WeakMap<Session, Line>();

  constructor(
    private readonly services: Uses<"sessions" | "settings">,
    private readonly onTurnToRun: (session: Session) => void,
  ) {}

  readonly reactions: Reactions = {
    request_opened: ({ session: { parent } }) => parent && this.admit(parent),
    settings_changed: () => {
      for (const session of this.services.sessions.all()) this.admit(session);
    },
  };

  /** If there is no slot, the session joins the line and `onTurnToRun` is called when there is. */
  take(session: Session, { force = false } = {}): boolean {
    const line = session.parent && this.lineOf(session.parent);
    if (!line || line.running.has(session)) return true;
    if (!force && !this.hasFreeSlot(line)) {
      line.waiting.add(session);
      return false;
    }
    line.waiting.delete(session);
    line.running.add(session);
    return true;
  }

  release(session: Session): void {
    if (!session.parent) return;
    const line = this.lineOf(session.parent);
    line.waiting.delete(session);
    if (line.running.delete(session)) this.admit(session.parent);
  }

  /** Frees the session's slot for as long as it waits. */
  async lendDuring<Result>(session: Session, waiting: Promise<Result>): Promise<Result> {
    const count = (step: number) =>
      this.services.sessions.setLive(session, { waitsOnOthers: session.live.waitsOnOthers + step });
    count(1);
    if (session.parent) this.admit(session.parent);
    try {
      return await waiting;
    } finally {
      count(-1);
    }
  }

  private admit(parent: Session): void {
    const line = this.lines.get(parent);
    if (!line) return;
    for (const next of line.waiting) {
      if (!this.hasFreeSlot(line)) return;
      line.waiting.delete(next);
      this.onTurnToRun(next);
    }
  }

  private hasFreeSlot({ running }: Line): boolean {
    const limit = this.services.settings.current["agents.subsessions.maxRunning"];
    if (running.size < limit) return true;
    const asksFamily = (session: Session) => [...session.requests.values()].some(({ record }) => record.answerable);
    return [...running].filter((session) => !session.live.waitsOnOthers && !asksFamily(session)).length < limit;
  }

  private lineOf(parent: Session): Line {
    const line = this.lines.get(parent) ?? { running: new Set(), waiting: new Set() };
    this.lines.set(parent, line);
    return line;
  }
}
