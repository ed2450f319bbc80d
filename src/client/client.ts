import { AcpmuxError, asAcpmuxError, hasReason } from "../protocol/errors.js";
import type { Changes, Notifications, SessionEvent } from "../protocol/events.js";
import type { Greeting, Proof } from "../protocol/methods/acp.js";
import type { MethodName, Params, Result } from "../protocol/methods/index.js";
import { RpcPeer } from "../protocol/rpc.js";
import { assertSupported } from "../protocol/support.js";
import { Cursor, type Reader } from "../transcript/cursor.js";
import { OpenQuestions } from "./open-questions.js";

export interface Channel {
  send(text: string): void;
  close(): void;
}

/** Opens a channel to the daemon. `again` is set when an earlier one was lost. */
export type Dial = (listener: { message(text: string): void; closed(): void }, again: boolean) => Promise<Channel>;

export interface Subscription {
  /** Rejects if the subscription cannot be made, or cannot be made again after a lost connection. */
  readonly failed: Promise<never>;
  stop(): void;
}

interface Subscriber {
  subscribe(): Promise<unknown>;
  fail(error: AcpmuxError): void;
}

/** The daemon sends a session's events once for each connection, however many follow it there. */
interface Feed {
  /** The `seq` of the last event that it sent. */
  seq: number;
  cursors: Set<Cursor>;
  subscription: Subscription;
}

interface Link {
  peer: RpcPeer;
  channel: Channel;
  greeting: Greeting;
}

/** A typed connection to the daemon. It dials again after a restart, and its subscriptions go on where they were. */
export class Client {
  /** Told when the connection is lost and when it is back. */
  onStatus: (connected: boolean) => void = () => {};
  private link: Promise<Link> | undefined;
  private dialled = false;
  private closed = false;
  private readonly subscribers = new Set<Subscriber>();
  private readonly feeds = new Map<string, Feed>();
  private watcher: ((changes: Changes) => void) | undefined;

  constructor(
    private readonly dial: Dial,
    private readonly proof: Proof = {},
  ) {}

  /** False once a connection is lost, until something needs another. */
  get isConnected(): boolean {
    return this.link !== undefined && !this.closed;
  }

  /** Who the daemon takes this client to be, and what it has to say for itself. */
  async greeting(): Promise<Greeting> {
    return (await this.persist(() => this.connect())).greeting;
  }

  /** Sends the request once. If the daemon goes before it answers, this fails with `daemon.disconnected`. */
  async call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    const { peer, greeting } = await this.persist(() => this.connect());
    assertSupported(greeting, method, params);
    return (await peer.request(method, params)) as Result<Name>;
  }

  /** Repeats `attempt` for as long as it is cut short by a restart. It must be safe to repeat: give it a key or an id. */
  async persist<Value>(attempt: () => Promise<Value>): Promise<Value> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (this.closed || !hasReason(error, "daemon.disconnected")) throw error;
      }
    }
  }

  /**
   * Calls back with each of a session's events after `afterSeq`, once and in order. It takes an id, not a name.
   * `pace` is for a follower that can be slower than the session.
   */
  follow(
    sessionId: string,
    afterSeq: number,
    onEvent: (event: SessionEvent) => void,
    pace: Pick<Reader, "congested" | "whenDrained"> = { congested: () => false, whenDrained: (callback) => callback() },
  ): Subscription {
    const feed = this.feeds.get(sessionId) ?? this.openFeed(sessionId, afterSeq);
    const { failed, fail } = failure();
    const cursor = new Cursor(afterSeq, { ...pace, deliver: onEvent, failed: fail }, (seq) =>
      this.persist(() => this.call("_acpmux/events", { sessionId, afterSeq: seq })),
    );
    feed.subscription.failed.catch(fail);
    feed.cursors.add(cursor);
    cursor.offer([], feed.seq);
    const stop = () => {
      cursor.stop();
      if (feed.cursors.delete(cursor) && feed.cursors.size === 0) feed.subscription.stop();
    };
    return { failed, stop };
  }

  /** Calls back with every row, marked `whole`, and then with what changes. A client has one watch at a time. */
  watch(params: Params<"_acpmux/watch">, onChanges: (changes: Changes, whole: boolean) => void): Subscription {
    let stopped = false;
    const subscribe = async () => {
      // Changes can be read from the socket before this function gets the response that they follow.
      const early: Changes[] = [];
      this.watcher = (changes) => early.push(changes);
      const all = await this.call("_acpmux/watch", params);
      if (stopped) return;
      const questions = new OpenQuestions();
      this.watcher = (changes) => stopped || onChanges(questions.complete(changes), false);
      onChanges(questions.complete(all), true);
      early.forEach(this.watcher);
    };
    return this.subscribe(subscribe, () => {
      stopped = true;
    });
  }

  close(): void {
    this.closed = true;
    this.subscribers.clear();
    this.link?.then(({ channel }) => channel.close()).catch(() => {});
  }

  private openFeed(sessionId: string, afterSeq: number): Feed {
    const subscription = this.subscribe(
      () => this.call("_acpmux/attach", { sessionId, afterSeq: this.feeds.get(sessionId)?.seq ?? afterSeq }),
      () => {
        this.feeds.delete(sessionId);
        if (this.link) this.call("_acpmux/detach", { sessionId }).catch(() => {});
      },
    );
    subscription.failed.catch(() => this.feeds.delete(sessionId));
    const feed = { seq: afterSeq, cursors: new Set<Cursor>(), subscription };
    this.feeds.set(sessionId, feed);
    return feed;
  }

  private subscribe(subscribe: () => Promise<unknown>, unsubscribe: () => void): Subscription {
    const { failed, fail } = failure();
    const subscriber = { subscribe, fail };
    this.subscribers.add(subscriber);
    this.renew(subscriber);
    return { failed, stop: () => this.subscribers.delete(subscriber) && unsubscribe() };
  }

  private renew(subscriber: Subscriber): void {
    subscriber.subscribe().catch((error) => {
      // Losing the connection renews every subscription by itself.
      if (hasReason(error, "daemon.disconnected")) return;
      this.subscribers.delete(subscriber);
      subscriber.fail(asAcpmuxError(error));
    });
  }

  private connect(): Promise<Link> {
    if (this.closed) return Promise.reject(new AcpmuxError("daemon.disconnected", "The client was closed."));
    this.link ??= this.open().catch((error) => {
      this.link = undefined;
      throw error;
    });
    return this.link;
  }

  private async open(): Promise<Link> {
    let greeted = false;
    const peer = new RpcPeer(
      (text) => channel.send(text),
      (method, params) => this.notified(method, params),
    );
    const closed = () => {
      peer.close(
        new AcpmuxError(
          "daemon.disconnected",
          "The daemon went away before it answered. Check the result, and try again.",
        ),
      );
      if (!greeted || this.closed) return;
      this.link = undefined;
      this.onStatus(false);
      for (const subscriber of this.subscribers) this.renew(subscriber);
    };
    const channel = await this.dial({ message: (text) => peer.receive(text), closed }, this.dialled);
    this.dialled = true;
    const hello: Params<"initialize"> = { protocolVersion: 1, _meta: { acpmux: this.proof } };
    const { _meta } = (await peer.request("initialize", hello)) as Result<"initialize">;
    greeted = true;
    this.onStatus(true);
    return { peer, channel, greeting: _meta.acpmux };
  }

  private notified(method: string, params: unknown): void {
    if (method === "_acpmux/changes") this.watcher?.(params as Changes);
    else if (method === "_acpmux/event") {
      const { sessionId, event } = params as Notifications["_acpmux/event"];
      const feed = this.feeds.get(sessionId);
      if (!feed || event.seq <= feed.seq) return;
      const previousSeq = feed.seq;
      feed.seq = event.seq;
      for (const cursor of feed.cursors) cursor.offer([event], previousSeq);
    } else throw new AcpmuxError("method.not_found", `This client does not serve ${method}.`);
  }
}

/** A promise that only ever rejects, and that nobody has to listen to. */
function failure(): { failed: Promise<never>; fail(error: unknown): void } {
  let fail: (error: unknown) => void = () => {};
  const failed = new Promise<never>((_resolve, reject) => {
    fail = reject;
  });
  failed.catch(() => {});
  return { failed, fail };
}
