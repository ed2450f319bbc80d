import type { SessionEvent } from "../protocol/events.js";

export interface EventPage {
  events: SessionEvent[];
  hasMore: boolean;
}

/** Whoever follows a session. */
export interface Reader {
  deliver(event: SessionEvent): void;
  /** The reader is not keeping up, so nothing is delivered for now. */
  congested(): boolean;
  /** Calls back later, once it has caught up. */
  whenDrained(callback: () => void): void;
  /** The journal cannot be read. */
  failed(error: unknown): void;
}

/**
 * A reader's place in a journal, local or on another machine. It delivers each event once and in order. A reader that
 * falls behind costs only this number: new events pass it by, and it is caught up from the journal, a page at a time.
 */
export class Cursor {
  private state: "live" | "behind" | "stopped" = "live";
  private newestHeard = 0;

  constructor(
    private seq: number,
    private readonly reader: Reader,
    private readonly pageAfter: (seq: number) => EventPage | Promise<EventPage>,
  ) {}

  /** New events, which come right after `previousSeq`. */
  offer(events: SessionEvent[], previousSeq: number): void {
    this.newestHeard = events.at(-1)?.seq ?? previousSeq;
    if (this.state !== "live" || this.newestHeard <= this.seq) return;
    if (previousSeq > this.seq || this.reader.congested()) this.fallBehind();
    else this.deliver(events);
  }

  stop(): void {
    this.state = "stopped";
  }

  private fallBehind(): void {
    this.state = "behind";
    this.reader.whenDrained(() =>
      this.catchUp().catch((error) => this.state === "stopped" || this.reader.failed(error)),
    );
  }

  private async catchUp(): Promise<void> {
    if (this.state !== "behind") return;
    const heard = this.newestHeard;
    const { events, hasMore } = await this.pageAfter(this.seq);
    this.deliver(events);
    if (this.state !== "behind") return;
    // A journal may have gaps, so one that has been read to its end has nothing more up to what had been heard of.
    if (!hasMore) this.seq = Math.max(this.seq, heard);
    if (hasMore || this.newestHeard > this.seq) this.fallBehind();
    else this.state = "live";
  }

  private deliver(events: SessionEvent[]): void {
    for (const event of events) {
      if (this.state === "stopped" || event.seq <= this.seq) continue;
      this.seq = event.seq;
      this.reader.deliver(event);
    }
  }
}
