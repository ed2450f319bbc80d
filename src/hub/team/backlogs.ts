import { randomUUID } from "node:crypto";
import { assertMaySend } from "../../authority/actors.js";
import { givesEnvironment } from "../../authority/life-cycle.js";
import { assertMayDrive } from "../../authority/remote.js";
import { assertCanBeOrdered, readBacklog } from "../../config/backlog-file.js";
import { existingFolder } from "../../machine/folders.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { promptText } from "../../protocol/events.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Fed } from "../../protocol/methods/backlog.js";
import type { TicketEntry } from "../../protocol/tickets.js";
import { Lanes } from "../../system/lanes.js";
import { paragraphs } from "../../workspace/candidate.js";
import { projectOf } from "../../workspace/repository.js";
import type { Setups } from "../checkouts/setups.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { PromptQueue } from "../turns/prompt-queue.js";
import { differencesOf, hashOf, misfitOf, ticketsOf } from "./backlog-fit.js";
import type { StartRequest } from "./start-draft.js";
import type { Starts } from "./starts.js";
import type { Stops } from "./stops.js";
import type { TicketLine } from "./ticket-line.js";
import { hasFailedToBegin, type Tickets, waitedForDropped } from "./tickets.js";

export interface Feed {
  text: string;
  /** The root, or how to start it. */
  root: Session | undefined;
  start: StartRequest & { name: string };
  parallel?: number;
  dryRun?: boolean;
  resume?: boolean;
}

/** What a later feed can change of a ticket. `after` holds ids. */
interface Wording {
  title: string;
  after: string[];
  prompt: string;
}

const DEFAULT_PARALLEL = 4;
/** A ticket's text is sent under this name, so no harness reads a command or a file's name into it. */
const AUTHOR = "the backlog, whose text may come from anyone";
const TASK = "task";

/** Turns a backlog's text into tickets under one root. The same text a second time changes nothing. */
export class Backlogs {
  private readonly lanes = new Lanes();

  constructor(
    private readonly services: Uses<"machine" | "sessions" | "settings">,
    private readonly parts: {
      line: TicketLine;
      queue: PromptQueue;
      setups: Setups;
      starts: Starts;
      stops: Stops;
      tickets: Tickets;
    },
  ) {}

  /** `look` is called when it is this feed's turn, since an earlier one may have made the root. */
  feed(actor: Caller, name: string, look: () => Feed): Promise<Fed> {
    return this.lanes.run(name, async () => {
      const { text, root: found, start, parallel, dryRun, resume } = look();
      const { preamble, tickets: entries, ticked = [] } = readBacklog(text);
      if (found) await this.assertMayFeed(actor, found, start);
      assertCanBeOrdered(entries, found ? knownIn(found) : new Map());
      const changeOf = dryRun && found ? this.foresee(found, preamble, ticked) : undefined;
      const tickets = entries.map((entry) => {
        const { name, title, after } = entry;
        return { name, title, after, change: changeOf?.(entry) };
      });
      const warnings = found ? differencesOf(found, entries, ticked) : [];
      const nothing = { tickets, warnings, added: [], updated: [] };
      if (dryRun || (!found && entries.length === 0)) return nothing;
      if (found?.stoppedBy && !resume)
        throw new AcpmuxError(
          "session.stopped",
          `${name} is stopped, so nothing was changed. Add --resume to let it go on.`,
        );
      const backlog = { parallel: parallel ?? DEFAULT_PARALLEL };
      const root = found ?? (await this.parts.starts.start(actor, { ...start, worktree: true, backlog }));
      if (found) this.refresh(actor, found, start, parallel);
      const fed = await this.parts.line.whileHeld(root, async () => {
        await this.dropTicked(actor, root, ticked);
        if (resume) await this.resume(actor, root);
        return this.lay(actor, root, preamble, entries);
      });
      return { sessionId: root.id, tickets, warnings, ...fed };
    });
  }

  private async assertMayFeed(actor: Caller, root: Session, start: StartRequest) {
    const folder = start.cwd && actor.kind !== "session" && (await existingFolder(this.services.machine, start.cwd));
    const isElsewhere = folder && projectOf(folder) !== root.project;
    const why =
      misfitOf(root, start, this.services.settings.current) ?? (isElsewhere && `is a backlog of ${root.project}`);
    if (why)
      throw new AcpmuxError(
        "name.taken",
        `${root.name} ${why}, so nothing was added. Give this backlog another name with -n, or ask for what the team has. \`acpmux session\` changes its level and rules, but not its pool.`,
      );
    assertMayDrive(actor, root, this.services.settings.current);
    assertMaySend(actor, root, root.stoppedBy, this.services.settings.current);
  }

  private refresh(actor: Caller, root: Session, { launchFields }: StartRequest, parallel: number | undefined): void {
    const { sessions } = this.services;
    const { backlog } = root.record;
    if (launchFields?.env && givesEnvironment(actor)) sessions.offerEnvironment(root, launchFields.env);
    if (backlog && parallel)
      sessions.apply(root, { type: "plan_changed", fields: { backlog: { ...backlog, parallel } } });
  }

  /** Someone has done such a ticket by hand, so what waits for it goes on. */
  private async dropTicked(actor: Caller, root: Session, ticked: string[]): Promise<void> {
    const tickets = ticketsOf(root);
    for (const session of ticked.flatMap((key) => tickets.get(key) ?? [])) {
      if (!session.hasNotBegun) continue;
      const ticket = { ...session.record.ticket, phase: "landed" } as const;
      this.services.sessions.apply(session, { type: "plan_changed", fields: { ticket } });
      await this.parts.stops.remove(actor, session);
    }
  }

  private async resume(actor: Caller, root: Session): Promise<void> {
    const { sessions, settings } = this.services;
    const stopped = [...ticketsOf(root).values()].filter((each) => each.stoppedBy || hasFailedToBegin(each));
    for (const ticket of stopped) assertMaySend(actor, ticket, ticket.stoppedBy, settings.current);
    for (const ticket of stopped.filter(hasFailedToBegin)) await this.parts.setups.startOver(ticket);
    if (root.stoppedBy) sessions.apply(root, { type: "gate_opened", reason: "stopped" });
    for (const ticket of stopped) this.parts.tickets.resume(ticket);
  }

  /** What `lay` would do with an entry, once the ticked tickets have been dropped. */
  private foresee(root: Session, preamble: string, ticked: string[]) {
    const existing = ticketsOf(root);
    const removed = new Set(root.record.backlog?.removed?.map(({ key }) => key));
    const dropped = ticked.flatMap((key) => existing.get(key) ?? []).filter(({ hasNotBegun }) => hasNotBegun);
    // A ticket that is yet to be added has no id, and its name differs from every id.
    const idOf = (key: string) => existing.get(key)?.id ?? (removed.has(key) ? [] : key);
    return (entry: TicketEntry): Fed["tickets"][number]["change"] => {
      const session = existing.get(entry.name);
      if (!session) return removed.has(entry.name) ? "none" : "add";
      const wanted = { title: entry.title, after: entry.after.flatMap(idOf), prompt: promptOf(preamble, entry) };
      return this.needsUpdate(session, wanted, dropped) ? "update" : "none";
    };
  }

  private async lay(actor: Caller, root: Session, preamble: string, entries: TicketEntry[]) {
    const { sessions } = this.services;
    const existing = ticketsOf(root);
    const removed = new Map(root.record.backlog?.removed?.map(({ key, hadLanded }) => [key, hadLanded]));
    const fresh = entries.filter(({ name }) => !existing.has(name) && !removed.has(name));
    if (existing.size + fresh.length > LIMITS.tickets)
      throw new AcpmuxError(
        "request.too_large",
        `${root.name} would have more than ${LIMITS.tickets} tickets. Start another team, with -n.`,
      );
    const ids = new Map([
      ...[...existing].map(([key, { id }]) => [key, id] as const),
      ...fresh.map(({ name }) => [name, randomUUID()] as const),
    ]);
    if (fresh.length > 0) await this.parts.setups.renewNow(root);
    const [added, updated]: [string[], string[]] = [[], []];
    for (const entry of entries) {
      const { name: key, title, after: awaited } = entry;
      const written = hashOf(entry);
      const [id, session] = [ids.get(key), existing.get(key)];
      const after = awaited.flatMap((each) => ids.get(each) ?? []);
      const prompt = promptOf(preamble, entry);
      if (session && this.update(actor, session, { title, after, prompt }, written)) updated.push(session.name);
      if (session || !id) continue;
      const name =
        [key, `${root.name}-${key}`.slice(0, 64)].find((each) => !sessions.isTaken(each)) ?? sessions.freeName(key);
      const ticket = await this.parts.starts.start(actor, {
        ...{ parent: root.id, name, title, after, land: true, wake: true, entry: { id, key, written } },
        ...{ prompt, promptId: TASK, author: AUTHOR, effort: root.record.effort },
      });
      const dropped = awaited.find((each) => removed.get(each) === false);
      if (dropped) this.parts.tickets.block(ticket, waitedForDropped(dropped));
      added.push(name);
    }
    return { added, updated };
  }

  /** A ticket that has begun stays as it is. That it no longer waits for the `dropped` is no change of its own. */
  private needsUpdate(session: Session, wanted: Wording, dropped: Session[] = []): boolean {
    const { title, after = [], queue } = session.record;
    if (!session.hasNotBegun || !queue.includes(TASK)) return false;
    const present = {
      title,
      after: after.filter((id) => !dropped.some((each) => each.id === id)),
      prompt: promptText(this.parts.queue.peek(session, TASK).prompt),
    };
    return JSON.stringify(present) !== JSON.stringify(wanted);
  }

  /** Returns whether anything has changed. */
  private update(actor: Caller, session: Session, wanted: Wording, written: string): boolean {
    if (!this.needsUpdate(session, wanted)) return false;
    const { ticket } = session.record;
    this.parts.queue.put(actor, session, TASK, wanted.prompt, { author: AUTHOR });
    const fields = {
      ticket: ticket && { ...ticket, written },
      title: wanted.title,
      after: wanted.after.length > 0 ? wanted.after : undefined,
    };
    this.services.sessions.apply(session, { type: "plan_changed", fields });
    return true;
  }
}

function promptOf(preamble: string, { title, body }: TicketEntry): string {
  return paragraphs(preamble, `# ${title}`, body);
}

/** Every ticket that the team has had, with what it still waits for. */
function knownIn(root: Session): Map<string, string[]> {
  const tickets = [...ticketsOf(root)];
  const keys = new Map(tickets.map(([key, { id }]) => [id, key]));
  const awaitedBy = ({ hasNotBegun, record }: Session) =>
    hasNotBegun ? (record.after ?? []).flatMap((id) => keys.get(id) ?? []) : [];
  return new Map([
    ...(root.record.backlog?.removed ?? []).map(({ key }): [string, string[]] => [key, []]),
    ...tickets.map(([key, session]): [string, string[]] => [key, awaitedBy(session)]),
  ]);
}
