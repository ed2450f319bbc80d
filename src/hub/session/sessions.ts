import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { lineage } from "../../authority/standing.js";
import type { Catalog } from "../../config/catalog.js";
import { NO_OFFER, type Offer } from "../../harness/offer.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { didYouMean } from "../../protocol/validate.js";
import type { Buffered } from "../../store/committer.js";
import type { Store } from "../../store/store.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import type { EventQueue } from "../events.js";
import type { AgentState } from "./agent-state.js";
import { effectOf, type SessionChange } from "./changes.js";
import { AT_REST, type Live } from "./live.js";
import type { SessionRecord } from "./record.js";
import { Session, type SessionCell } from "./session.js";

type NewRecord = Omit<SessionRecord, "journalId" | "queue" | "options" | "createdAt" | "updatedAt">;

/** Every session, in memory and in the store. It is the only writer of a session's record. */
export class Sessions implements Buffered {
  private readonly byId = new Map<string, Session>();
  private readonly byName = new Map<string, Session>();
  private readonly byStartKey = new Map<string, Session>();
  private readonly cells = new WeakMap<Session, SessionCell>();
  private readonly records: Table<SessionRecord>;
  private readonly offers: Table<Offer>;
  private touched = new Set<Session>();
  private lastJournalId = 0;

  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
    private readonly events: EventQueue,
  ) {
    this.records = store.table("sessions");
    this.offers = store.table("offers");
    // A parent's journal is older than its children's.
    for (const record of this.records.load().sort((first, second) => first.journalId - second.journalId))
      this.register(record);
    for (const journalId of store.eraser.pending) this.lastJournalId = Math.max(this.lastJournalId, journalId);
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

  isTaken(name: string): boolean {
    return this.byName.has(name) || this.byId.has(name);
  }

  assertNameFree(name: string): void {
    if (!this.isTaken(name)) return;
    throw new AcpmuxError(
      "name.taken",
      `A session is already called "${name}". Choose another name, or send to that one.`,
    );
  }

  /** `stem`, a dash and a number that no session has. */
  freeName(stem: string): string {
    const clean = stem.replace(/[^\w.-]|^[.-]/g, "_").slice(0, 50);
    let number = this.lastJournalId + 1;
    while (this.byName.has(`${clean}-${number}`)) number++;
    return `${clean}-${number}`;
  }

  create(fields: NewRecord): Session {
    this.assertNameFree(fields.name);
    const now = clock.now();
    const journalId = this.lastJournalId + 1;
    const session = this.register({ ...fields, journalId, queue: [], options: {}, createdAt: now, updatedAt: now });
    this.save(session);
    return session;
  }

  /** The one way in which a record changes. The change is journaled and saved in the next commit. */
  apply(session: Session, change: SessionChange): void {
    const cell = this.cells.get(session);
    if (!cell) return;
    const before = cell.record;
    let { updatedAt } = before;
    const fields = effectOf(before, change, (event) => {
      updatedAt = clock.now();
      return this.has(session) ? this.store.journal.append(before.journalId, event) : 0;
    });
    cell.record = { ...before, ...fields, updatedAt };
    if (!this.has(session)) return;
    this.save(session);
    if (change.type === "gate_closed") this.events.emit("gate_closed", { session });
    if (change.type === "gate_opened") this.events.emit("gate_opened", { session });
    if (change.type === "renamed") this.reindex(session, before.name);
  }

  /** Journals what an agent streams. That is no change to the record, so a flood does not rewrite it. */
  stream(session: Session, update: SessionUpdate): void {
    if (this.has(session)) this.store.journal.append(session.record.journalId, { kind: "update", update });
  }

  setAgentState(session: Session, agentState: AgentState): void {
    const cell = this.cells.get(session);
    if (cell) cell.agentState = agentState;
    this.touch(session);
  }

  setLive(session: Session, fields: Partial<Live>): void {
    const cell = this.cells.get(session);
    if (!cell || Object.entries(fields).every(([name, value]) => cell.live[name as keyof Live] === value)) return;
    cell.live = { ...cell.live, ...fields };
    this.touch(session);
  }

  /** Takes a sender's environment if a restart lost the tree's own, or if the harness did not start or sign in with that. */
  offerEnvironment(session: Session, env: Record<string, string>): void {
    const failedToStart = session.record.lastTurn?.error?.reason.startsWith("harness.");
    const hasOne = lineage<Session>(session).some(({ live }) => live.launchFields.env);
    const taker = hasOne ? failedToStart && session : session.root;
    if (taker) this.setLive(taker, { launchFields: { ...taker.live.launchFields, env } });
  }

  remove(session: Session): void {
    if (!this.byId.delete(session.id)) return;
    const { startKey, journalId } = session.record;
    this.byName.delete(session.name);
    if (startKey) this.byStartKey.delete(startKey);
    session.parent?.children.delete(session);
    this.records.delete(session.id);
    this.offers.delete(session.id);
    this.store.removeJournal(journalId);
    this.touchRowsThatName(session);
    this.events.emit("removed", { session });
  }

  /** Says that a session's row has changed, though its record has not. */
  touch(session: Session): void {
    this.touched.add(session);
    this.store.committer.changed(this);
  }

  offerOf(session: Session): Offer {
    return session.agent?.offer ?? this.offers.get(session.id) ?? NO_OFFER;
  }

  /** Keeps what its agent offers now, to show while it has none. */
  keepOffer(session: Session): void {
    if (this.has(session) && session.agent) this.offers.put(session.id, session.agent.offer);
  }

  /** Resolves with true once `holds` does, or with false when `signal` aborts. It is asked after each commit. */
  until(holds: (changed?: Set<Session>) => boolean, signal?: AbortSignal): Promise<boolean> {
    if (holds()) return Promise.resolve(true);
    if (signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const finish = (held: boolean) => {
        unsubscribe();
        signal?.removeEventListener("abort", giveUp);
        resolve(held);
      };
      const giveUp = () => finish(false);
      const unsubscribe = this.events.subscribe("a wait", {
        rows_committed: ({ sessions }) => holds(sessions) && finish(true),
      });
      signal?.addEventListener("abort", giveUp);
    });
  }

  write(): void {}

  written(): void {
    const sessions = this.touched;
    this.touched = new Set();
    this.events.runAlone(() => this.events.emit("rows_committed", { sessions }));
  }

  private save(session: Session): void {
    this.records.put(session.id, session.record);
    this.touch(session);
  }

  private reindex(session: Session, oldName: string): void {
    this.byName.delete(oldName);
    this.byName.set(session.name, session);
    this.touchRowsThatName(session);
  }

  private touchRowsThatName(session: Session): void {
    const rivals = session.record.conflicts?.sessionIds.flatMap((id) => this.byId.get(id) ?? []) ?? [];
    for (const each of [...session.subtree(), ...rivals]) this.touch(each);
  }

  private register(record: SessionRecord): Session {
    const parent = record.parent === null ? null : (this.byId.get(record.parent) ?? null);
    const cell: SessionCell = { record, agentState: { phase: "none" }, live: AT_REST };
    const session = new Session(cell, parent, this.catalog);
    this.cells.set(session, cell);
    parent?.children.add(session);
    this.byId.set(record.id, session);
    this.byName.set(record.name, session);
    if (record.startKey) this.byStartKey.set(record.startKey, session);
    this.lastJournalId = record.journalId;
    return session;
  }
}
