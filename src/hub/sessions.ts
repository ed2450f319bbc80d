import { EventEmitter } from "node:events";
import { describeRemote } from "../authority/remote.js";
import type { Actor } from "../authority/standing.js";
import { NO_OFFER, type Offer } from "../harness/offer.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { Attribution, EventBody } from "../protocol/events.js";
import { didYouMean } from "../protocol/validate.js";
import type { Buffered } from "../store/committer.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { Catalog } from "./catalog.js";
import { Session, type SessionRecord } from "./session.js";

export type Caller = Actor<Session>;

export function attribution(actor: Caller): Attribution {
  if (actor.kind === "remote") return { by: "remote", byRemote: describeRemote(actor) };
  if (actor.kind !== "session") return { by: actor.kind };
  return { by: "session", bySession: { session: actor.session.id, name: actor.session.name } };
}

interface SessionsEvents {
  /** After each commit that changed a row. A removed session is among them, and `has` tells it apart. */
  changed: [sessions: Set<Session>];
}

/** Every session, in memory and in the store. */
export class Sessions extends EventEmitter<SessionsEvents> implements Buffered {
  private readonly byId = new Map<string, Session>();
  private readonly byName = new Map<string, Session>();
  private readonly byStartKey = new Map<string, Session>();
  private readonly records: Table<SessionRecord>;
  private readonly offers: Table<Offer>;
  private touched = new Set<Session>();
  private lastLog = 0;

  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {
    super();
    this.setMaxListeners(0);
    this.records = store.table("sessions");
    this.offers = store.table("offers");
    // A parent's log is older than its children's.
    for (const record of this.records.load().sort((first, second) => first.log - second.log)) this.register(record);
  }

  get size(): number {
    return this.byId.size;
  }

  all(): Session[] {
    return [...this.byId.values()];
  }

  has(session: Session): boolean {
    return this.byId.has(session.id);
  }

  withId(id: string): Session | undefined {
    return this.byId.get(id);
  }

  withStartKey(key: string): Session | undefined {
    return this.byStartKey.get(key);
  }

  get(idOrName: string): Session {
    const session = this.byId.get(idOrName) ?? this.byName.get(idOrName);
    if (session) return session;
    const hint = didYouMean(idOrName, [...this.byName.keys()]) || " `acpmux ls` lists the sessions.";
    throw new AcpmuxError("session.not_found", `There is no session "${idOrName}".${hint}`);
  }

  assertNameFree(name: string): void {
    if (!this.byName.has(name) && !this.byId.has(name)) return;
    throw new AcpmuxError(
      "name.taken",
      `A session is already called "${name}". Choose another name, or send to that one.`,
    );
  }

  /** `stem`, a dash and a number that no session has. */
  freeName(stem: string): string {
    const clean = stem.replace(/[^\w.-]|^[.-]/g, "_").slice(0, 50);
    let number = this.lastLog + 1;
    while (this.byName.has(`${clean}-${number}`)) number++;
    return `${clean}-${number}`;
  }

  create(fields: Omit<SessionRecord, "log" | "queue" | "options" | "createdAt" | "updatedAt">): Session {
    this.assertNameFree(fields.name);
    const now = Date.now();
    const session = this.register({
      ...fields,
      log: this.lastLog + 1,
      queue: [],
      options: {},
      createdAt: now,
      updatedAt: now,
    });
    this.save(session);
    return session;
  }

  rename(session: Session, name: string): void {
    if (name !== session.name) this.assertNameFree(name);
    this.byName.delete(session.name);
    this.byName.set(name, session);
    session.record.name = name;
    this.save(session);
  }

  remove(session: Session): void {
    if (!this.byId.delete(session.id)) return;
    this.byName.delete(session.name);
    if (session.record.startKey) this.byStartKey.delete(session.record.startKey);
    session.parent?.children.delete(session);
    this.records.delete(session.id);
    this.offers.delete(session.id);
    this.store.journal.erase(session.record.log);
    this.store.search.erase(session.record.log);
    this.touch(session);
  }

  /** Its record changed. */
  save(session: Session): void {
    if (!this.has(session)) return;
    this.records.put(session.id, session.record);
    this.touch(session);
  }

  /** Its row changed, though its record may not have. */
  touch(session: Session): void {
    this.touched.add(session);
    this.store.committer.changed(this);
  }

  /** Appends to its journal, and returns the event's `seq`. */
  log(session: Session, event: EventBody): number {
    if (!this.has(session)) return 0;
    if (event.kind !== "update") session.record.updatedAt = Date.now();
    return this.store.journal.append(session.record.log, event);
  }

  offerOf(session: Session): Offer {
    return session.agent?.offer ?? this.offers.get(session.id) ?? NO_OFFER;
  }

  saveOffer(session: Session, offer: Offer): void {
    if (this.has(session)) this.offers.put(session.id, offer);
  }

  /** Resolves with true once `holds` does, or with false when `signal` aborts. It is asked after each change. */
  until(holds: (changed?: Set<Session>) => boolean, signal?: AbortSignal): Promise<boolean> {
    if (holds()) return Promise.resolve(true);
    if (signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const finish = (held: boolean) => {
        this.off("changed", check);
        signal?.removeEventListener("abort", giveUp);
        resolve(held);
      };
      const check = (changed: Set<Session>) => holds(changed) && finish(true);
      const giveUp = () => finish(false);
      this.on("changed", check);
      signal?.addEventListener("abort", giveUp);
    });
  }

  write(): void {}

  written(): void {
    const changed = this.touched;
    this.touched = new Set();
    this.emit("changed", changed);
  }

  private register(record: SessionRecord): Session {
    const parent = record.parent === null ? null : (this.byId.get(record.parent) ?? null);
    const session = new Session(record, parent, this.catalog);
    parent?.children.add(session);
    this.byId.set(record.id, session);
    this.byName.set(record.name, session);
    if (record.startKey) this.byStartKey.set(record.startKey, session);
    this.lastLog = record.log;
    return session;
  }
}
