import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { AcpAgent } from "../../harness/acp-agent.js";
import { withResetTime } from "../../harness/failure.js";
import { hashSecret } from "../../identity/tokens.js";
import type { KeeperLink } from "../../keeper/link.js";
import type { Spawn } from "../../keeper/wire.js";
import { JobLost } from "../../machine/far-job.js";
import { LIMITS, mebibytes } from "../../protocol/limits.js";
import type { Table } from "../../store/table.js";
import { clock, sleep } from "../../system/clock.js";
import { splitLines } from "../../system/lines.js";
import { log } from "../../system/log.js";
import { TOOL_UPDATES } from "../../transcript/updates.js";
import type { EventQueue } from "../events.js";
import type { Uses } from "../services.js";
import type { AgentState, Ending } from "../session/agent-state.js";
import type { AgentRecord } from "../session/record.js";
import type { Session } from "../session/session.js";
import { describeExit } from "./failures.js";
import { isMeterId } from "./meter-link.js";

const LOST: Ending = { why: "the keeper or the machine went down", outcome: "outcome_unknown" };

const UNRECORDED: Ending = { why: "the database has lost some of what the agent said", outcome: "outcome_unknown" };
/** A keeper that has not ended an agent by then is not going to, and the daemon kills it instead. */
const KEEPER_ENDS_MS = 4000;
const MOST_ATTEMPTS = 5;
const LOOK_MS = 500;

/** The running agents. It ties each to its session, and turns what it writes into events. */
export class Agents {
  private readonly owners = new Map<string, Session>();
  private readonly exits = new Map<string, () => void>();
  /** The agents that no session has any more, but whose processes may still run. The next daemon finishes them. */
  private readonly dying: Record<string, true>;
  /** How many agents something else has killed, such as a system that is out of memory. */
  private killed = 0;
  private readonly meta: Table<Record<string, true>>;

  constructor(
    private readonly services: Uses<"config" | "events" | "machine" | "runners" | "sessions" | "store">,
    private readonly keeper: KeeperLink,
    private readonly queue: Pick<EventQueue, "runAlone">,
  ) {
    this.meta = services.store.table("meta");
    this.dying = this.meta.get("dying") ?? {};
    keeper.on("lines", (id, lines) => this.receive(id, lines));
    keeper.on("overflow", (id) => {
      const why = `the agent wrote a line of more than ${mebibytes(LIMITS.agentLineBytes)}`;
      const session = this.owners.get(id);
      // The line may have been a request or the turn's result, so the agent cannot go on.
      if (session) void this.end(session, { why, outcome: "failed" });
    });
    keeper.on("exit", (id, exit) => {
      const session = this.owners.get(id);
      const lost = services.runners.machineOf(id)?.lossIn(exit);
      // A sandbox passes a signal on as a shell does.
      if (session && !lost && (exit.signal === "SIGKILL" || exit.code === 128 + 9)) this.killed++;
      const ending: Ending = lost ? endingOfJob(lost) : { why: describeExit(exit), outcome: "failed" };
      if (session) this.detach(session, ending, Promise.resolve());
      this.exits.get(id)?.();
    });
    keeper.on("lost", () => {
      for (const [id, exited] of this.exits) void this.services.machine.end(id).then(exited);
      for (const [id, session] of [...this.owners]) this.loseWithKeeper(session, id);
    });
  }

  get count(): number {
    return this.owners.size;
  }

  /**
   * Does the work again, once all is well, if it fails while the disk is full, the keeper dies or something kills an
   * agent. Such a failure says nothing of the work, and must not cost the prompts that wait for it.
   */
  async despiteFaults(work: () => Promise<void>, isWanted: () => boolean): Promise<void> {
    const { committer } = this.services.store;
    const faults = () => this.keeper.losses + committer.faults + this.killed;
    for (let attempt = 1; ; attempt++) {
      const before = faults();
      try {
        return await work();
      } catch (error) {
        committer.checkFreeSpace();
        if (attempt === MOST_ATTEMPTS || (faults() === before && !this.isHindered)) throw error;
        while (this.isHindered && isWanted()) await sleep(LOOK_MS);
        if (!isWanted()) throw error;
      }
    }
  }

  /** Whether the disk or the keeper keeps agents from running, through no fault of theirs. */
  get isHindered(): boolean {
    return Boolean(this.services.store.committer.problem ?? this.keeper.problem);
  }

  /** Takes over what the last daemon left running. `beforeOutput` runs before any of their waiting output is read. */
  async takeOver(beforeOutput: () => void): Promise<void> {
    const adopt = (held: Record<string, string>, isAhead = false) => {
      this.queue.runAlone(() => this.adopt(held, isAhead));
      beforeOutput();
    };
    this.keeper.once("welcome", adopt);
    if (await this.keeper.adopt()) return;
    this.keeper.off("welcome", adopt);
    adopt({});
  }

  /** The session that a token proves. A token dies with its agent. */
  proven(sessionId: string | undefined, token: string | undefined): Session | undefined {
    const session = sessionId ? this.services.sessions.withId(sessionId) : undefined;
    return token && session?.record.agent?.tokenHash === hashSecret(token) ? session : undefined;
  }

  /** Resolves once `spawn` may be called, in the same task. */
  ready(): Promise<void> {
    return this.keeper.ready();
  }

  /** For a session that is launching. */
  spawn(session: Session, record: AgentRecord, spawn: Omit<Spawn, "note">): AcpAgent {
    const { agentState } = session;
    if (agentState.phase !== "launching") throw new Error(`${session.name} is not launching`);
    const note = JSON.stringify({ ...session.live.launchFields, env: session.environment });
    this.keeper.spawn(record.id, { ...spawn, note });
    const agent = this.connect(session, record.id);
    this.services.sessions.apply(session, { type: "agent_spawned", agent: record });
    this.services.sessions.setAgentState(session, { ...agentState, agent });
    return agent;
  }

  /** The session is without an agent at once; the promise settles when the processes are gone. */
  async end(session: Session, ending: Ending): Promise<void> {
    const id = session.record.agent?.id;
    if (id !== undefined) {
      const lastFiles = this.services.runners.windUp(id);
      const endProcesses = () => {
        const gone = this.expectExit(id);
        this.keeper.end(id);
        return gone;
      };
      this.detach(session, ending, lastFiles ? lastFiles.then(endProcesses) : endProcesses());
    }
    await processesGone(session);
  }

  async endAll(why: string): Promise<void> {
    for (const session of [...this.owners.values()]) void this.end(session, { why, outcome: "cancelled" });
    await Promise.all(this.services.sessions.all().map(processesGone));
  }

  /** A job goes with its keeper, and takes the work since its last checkpoint with it, as at any other loss. */
  private loseWithKeeper(session: Session, id: string): void {
    const { machine, runners } = this.services;
    const runner = runners.machineOf(id)?.name;
    this.detach(session, runner ? endingOfJob(new JobLost(runner, LOST.why)) : LOST, machine.end(id));
  }

  private expectExit(id: string): Promise<void> {
    return new Promise((resolve) => {
      const exited = () => {
        timer.cancel();
        this.exits.delete(id);
        resolve();
      };
      const timer = clock.after(KEEPER_ENDS_MS, () => void this.services.machine.end(id).then(exited));
      this.exits.set(id, exited);
    });
  }

  private noteUntilGone(id: string, gone: Promise<void>): void {
    this.dying[id] = true;
    this.meta.put("dying", this.dying);
    void gone.then(() => {
      this.services.runners.forget(id);
      delete this.dying[id];
      this.meta.put("dying", this.dying);
    });
  }

  private adopt(held: Record<string, string>, isAhead: boolean): void {
    for (const id of Object.keys(this.dying))
      this.noteUntilGone(id, id in held ? this.expectExit(id) : this.services.machine.end(id));
    const { runners, sessions } = this.services;
    const recorded = new Set<string>();
    for (const session of sessions.all()) {
      const { agent: record } = session.record;
      if (!record) continue;
      recorded.add(record.id);
      sessions.setLive(session, { launchFields: JSON.parse(held[record.id] ?? "{}") });
      if (!(record.id in held)) this.loseWithKeeper(session, record.id);
      else if (isAhead) void this.end(session, UNRECORDED);
      else if (!record.ready) void this.end(session, { why: "the daemon restarted", outcome: "cancelled" });
      else sessions.setAgentState(session, { phase: "ready", agent: this.reconnect(session, record.id) });
    }
    for (const id of Object.keys(held)) if (!recorded.has(id) && !isMeterId(id)) this.keeper.end(id);
    for (const marker of runners.markers()) if (!recorded.has(marker)) runners.forget(marker);
  }

  private reconnect(session: Session, id: string): AcpAgent {
    const agent = this.connect(session, id);
    const { turn, journalId } = session.record;
    const range = { afterSeq: turn?.startSeq, newest: true, kinds: [...TOOL_UPDATES, "update"] };
    for (const event of turn ? this.services.store.journal.page(journalId, range).events : []) {
      if (event.kind === "update") agent.recall(event.update);
    }
    return agent;
  }

  private connect(session: Session, id: string): AcpAgent {
    const { sessions, events, config } = this.services;
    const record = (update: SessionUpdate) => {
      sessions.stream(session, update);
      events.emit("agent_update", { session, update });
    };
    this.owners.set(id, session);
    return new AcpAgent({
      family: session.harnessFamily,
      pipe: { deliver: (line) => this.keeper.deliver(id, line), write: (line) => this.keeper.write(id, line) },
      offer: sessions.offerOf(session),
      conversationId: session.record.conversation?.id,
      timeoutMs: (name) => config.timeoutMs(name),
      listener: {
        isReplaying: () => session.record.agent?.replaying === true,
        update: record,
        replayed: (update) => session.live.replay?.push(update),
        steered: (promptId, injected) => events.emit("agent_steered", { session, promptId, injected }),
        described(update) {
          if (!session.launchedAgent) return;
          record(update);
          events.emit("mode_reported", { session });
        },
        modeCued: (mode) => events.emit("mode_cued", { session, mode }),
        asked: (id, request) => events.emit("agent_asked", { session, id, request }),
        withdrew: (id) => events.emit("agent_withdrew", { session, id }),
        signInReported: () => sessions.touch(session),
        signalled: (signal) => events.emit("agent_signal", { session, signal }),
        answered: (turn, report) => {
          const failure = report.failure && withResetTime(report.failure, session.record.refusedUntil);
          events.emit("agent_answered", { session, turn, report: { ...report, failure } });
        },
      },
    });
  }

  private detach(session: Session, ending: Ending, gone: Promise<void>): void {
    const { sessions, events } = this.services;
    const { agent, agentState, record } = session;
    if (record.agent) this.owners.delete(record.agent.id);
    if (record.agent) this.noteUntilGone(record.agent.id, gone);
    agent?.close(ending.why);
    sessions.apply(session, { type: "agent_gone", why: ending.why, isLost: ending.lost && true });
    const next: AgentState =
      agentState.phase === "launching" ? { ...agentState, agent: undefined, gone } : { phase: "ending", gone };
    sessions.setAgentState(session, next);
    void gone.then(() => {
      if (session.agentState === next && next.phase === "ending") sessions.setAgentState(session, { phase: "none" });
    });
    events.emit("agent_gone", { session, ending });
  }

  private receive(id: string, lines: Buffer): void {
    const { events } = this.services;
    const session = this.owners.get(id);
    const agent = session?.agent;
    if (!session || !agent) return;
    events.emit("agent_output", { session });
    for (const line of splitLines(lines)) {
      if (session.agent !== agent) return;
      try {
        // What one line causes is journaled before the next line is.
        this.queue.runAlone(() => agent.receive(line));
      } catch (error) {
        // The keeper would hand the same line to the next daemon, so no line may bring one down.
        log(`cannot handle a line from ${session.name}`, error);
      }
    }
  }
}

function endingOfJob(lost: JobLost): Ending {
  return { why: `its job on ${lost.runner} was lost: ${lost.why}`, outcome: "failed", lost };
}

/** Settles when the processes of the session's last agent are gone. */
export function processesGone({ agentState }: Session): Promise<void> | undefined {
  return "gone" in agentState ? agentState.gone : undefined;
}
