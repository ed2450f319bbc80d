import type { Subscription } from "../client/client.js";
import type { SessionEvent } from "../protocol/events.js";
import type { Link } from "./link.js";

export interface Reader {
  deliver(event: SessionEvent): void;
  congested(): boolean;
  whenDrained(callback: () => void): void;
  /** The session or the link has gone for good. */
  lost(): void;
}

interface Feed {
  subscription: Subscription;
  listeners: Set<(event: SessionEvent) => void>;
}

/**
 * Lets any number of clients follow a host's sessions over one link. As with a local journal, each is only a cursor:
 * an event that is its next is passed on, and after any gap it is caught up from the host's journal.
 */
export class Feeds {
  private readonly feeds = new Map<string, Feed>();

  constructor(private readonly link: Link) {}

  /** `sessionId` is the host's own. Returns the function that stops it. */
  follow(sessionId: string, afterSeq: number, reader: Reader): () => void {
    const { client, closed } = this.link;
    let cursor = afterSeq;
    let newestHeard = 0;
    let state: "live" | "behind" | "stopped" = "live";

    const pass = (event: SessionEvent) => {
      if (state === "stopped" || event.seq <= cursor) return;
      cursor = event.seq;
      reader.deliver(event);
    };
    const lost = () => state === "stopped" || reader.lost();
    const catchUp = async () => {
      const page = await client.persist(() => client.call("_acpmux/events", { sessionId, afterSeq: cursor }));
      page.events.forEach(pass);
      if (state === "stopped") return;
      state = "live";
      if (page.hasMore || newestHeard > cursor) fallBehind();
    };
    const fallBehind = () => {
      state = "behind";
      reader.whenDrained(() => state === "behind" && catchUp().catch(lost));
    };
    const listener = (event: SessionEvent) => {
      newestHeard = event.seq;
      if (state !== "live" || event.seq <= cursor) return;
      if (event.seq === cursor + 1 && !reader.congested()) pass(event);
      else fallBehind();
    };

    const shared = this.feeds.get(sessionId);
    const feed = shared ?? this.open(sessionId, afterSeq);
    feed.listeners.add(listener);
    feed.subscription.failed.catch(lost);
    closed.addEventListener("abort", lost);
    if (shared) fallBehind();
    return () => {
      state = "stopped";
      closed.removeEventListener("abort", lost);
      if (!feed.listeners.delete(listener) || feed.listeners.size > 0) return;
      this.feeds.delete(sessionId);
      feed.subscription.stop();
    };
  }

  private open(sessionId: string, afterSeq: number): Feed {
    const listeners: Feed["listeners"] = new Set();
    const subscription = this.link.client.follow(sessionId, afterSeq, (event) => {
      for (const listener of listeners) listener(event);
    });
    const feed = { subscription, listeners };
    this.feeds.set(sessionId, feed);
    return feed;
  }
}
