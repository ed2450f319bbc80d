import { EventEmitter } from "node:events";
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { AcpLink, type Response } from "../harness/acp-link.js";
import type { AgentRequest } from "../harness/family.js";
import type { KeeperLink } from "../keeper/link.js";
import type { Spawn } from "../keeper/wire.js";
import { CONVERSATION_UPDATES } from "../protocol/events.js";
import { textAt } from "../protocol/json.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import type { TurnResult } from "../protocol/rows.js";
import type { RpcId } from "../protocol/rpc.js";
import type { Journal } from "../store/journal.js";
import { splitLines } from "../system/lines.js";
import { log } from "../system/log.js";
import { killProcessesOf } from "../system/processes.js";
import { Agent, type AgentRecord } from "./agent.js";
import { describeExit } from "./agent-failure.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";
import { hashSecret } from "./tokens.js";

/** Why an agent is gone, and what that makes of its open turn. */
export interface Ending {
  why: string;
  outcome: Exclude<TurnResult["outcome"], "completed">;
}

interface AgentsEvents {
  output: [session: Session];
  /** An update that is in the journal. */
  update: [session: Session, update: SessionUpdate];
  modeReported: [session: Session];
  modeCued: [session: Session, mode: string];
  request: [session: Session, id: RpcId, request: AgentRequest];
  withdrawn: [session: Session, id: RpcId];
  response: [session: Session, id: RpcId, response: Response];
  gone: [session: Session, ending: Ending];
  /** The running agents have been taken over from the last daemon. Their output comes next. */
  adopted: [];
}

const LOST: Ending = { why: "the keeper or the machine went down", outcome: "outcome_unknown" };

/** The running agents: it ties each to its session, and turns what it writes into events. */
export class Agents extends EventEmitter<AgentsEvents> {
  private readonly owners = new Map<string, Session>();
  private readonly exits = new Map<string, () => void>();

  constructor(
    private readonly keeper: KeeperLink,
    private readonly sessions: Sessions,
    private readonly journal: Journal,
  ) {
    super();
    keeper.on("lines", (id, lines) => this.receive(id, lines));
    keeper.on("overflow", (id) => {
      const why = `the agent wrote a line of more than ${mebibytes(LIMITS.agentLineBytes)}`;
      const session = this.owners.get(id);
      // The line may have been a request or the turn's result, so the agent cannot go on.
      if (session) void this.end(session, { why, outcome: "failed" });
    });
    keeper.on("exit", (id, exit) => {
      const session = this.owners.get(id);
      if (session) this.detach(session, { why: describeExit(exit), outcome: "failed" });
      this.exits.get(id)?.();
    });
    keeper.on("lost", () => {
      for (const [id, exited] of this.exits) void killProcessesOf(id).then(exited);
      for (const session of [...this.owners.values()]) this.abandon(session);
    });
  }

  get count(): number {
    return this.owners.size;
  }

  /** Takes over what the last daemon left running. */
  async recover(): Promise<void> {
    const adopt = (held: Record<string, string>) => this.adopt(held);
    this.keeper.once("welcome", adopt);
    if (await this.keeper.adopt()) return;
    this.keeper.off("welcome", adopt);
    adopt({});
  }

  /** The session that a token proves. A token dies with its agent. */
  proven(sessionId: string | undefined, token: string | undefined): Session | undefined {
    const session = sessionId ? this.sessions.withId(sessionId) : undefined;
    return token && session?.agent?.record.tokenHash === hashSecret(token) ? session : undefined;
  }

  spawn(session: Session, record: AgentRecord, spawn: Omit<Spawn, "note">): Agent {
    const note = JSON.stringify({ ...session.launchFields, env: session.environment });
    this.keeper.spawn(record.id, { ...spawn, note });
    session.record.agent = record;
    this.sessions.save(session);
    return this.attach(session, record);
  }

  /** The session is without an agent at once; the promise settles when the processes are gone. */
  end(session: Session, ending: Ending): Promise<void> {
    const id = session.agent?.record.id;
    if (id === undefined) return session.ending ?? Promise.resolve();
    const exited = this.expectExit(id);
    session.ending = exited;
    this.detach(session, ending);
    this.keeper.end(id);
    return exited;
  }

  async endAll(why: string): Promise<void> {
    for (const session of [...this.owners.values()]) void this.end(session, { why, outcome: "cancelled" });
    await Promise.all(this.sessions.all().map((session) => session.ending));
  }

  private expectExit(id: string): Promise<void> {
    return new Promise((resolve) =>
      this.exits.set(id, () => {
        this.exits.delete(id);
        resolve();
      }),
    );
  }

  private adopt(held: Record<string, string>): void {
    const recorded = this.sessions.all().filter((session) => session.record.agent);
    for (const session of recorded) {
      const { agent: record, turn, log: journalLog } = session.record;
      if (!record) continue;
      const agent = this.attach(session, record);
      session.launchFields = JSON.parse(held[record.id] ?? "{}");
      if (!turn) continue;
      const range = { afterSeq: turn.startSeq, newest: true, kinds: ["tool_call", "tool_call_update"] };
      for (const event of this.journal.page(journalLog, range).events) {
        if (event.kind === "update") agent.trackToolCall(event.update);
      }
    }
    for (const id of Object.keys(held)) if (!this.owners.has(id)) this.keeper.end(id);
    for (const session of recorded) {
      const record = session.record.agent;
      if (record && !(record.id in held)) this.abandon(session);
      else if (!record?.ready) void this.end(session, { why: "the daemon restarted", outcome: "cancelled" });
    }
    this.emit("adopted");
  }

  private abandon(session: Session): void {
    if (session.agent) session.ending = killProcessesOf(session.agent.record.id);
    this.detach(session, LOST);
  }

  private attach(session: Session, record: AgentRecord): Agent {
    const link = new AcpLink(
      { deliver: (line) => this.keeper.deliver(record.id, line), write: (line) => this.keeper.write(record.id, line) },
      {
        update: (update) => this.takeUpdate(session, agent, update),
        request: (id, method, params) => {
          const toolCall = agent.openToolCall(textAt(params, "toolCallId") ?? textAt(params, "toolCall", "toolCallId"));
          this.emit("request", session, id, { method, params, toolCall });
        },
        withdrawn: (id) => this.emit("withdrawn", session, id),
        signInReported: (signedIn) => {
          agent.about.signedIn = signedIn;
          this.sessions.touch(session);
        },
        response: (id, response) => this.emit("response", session, id, response),
      },
    );
    const agent = new Agent(record, link, this.sessions.offerOf(session));
    session.agent = agent;
    this.owners.set(record.id, session);
    return agent;
  }

  private detach(session: Session, ending: Ending): void {
    const { agent } = session;
    if (!agent) return;
    this.owners.delete(agent.record.id);
    session.agent = undefined;
    session.record.agent = undefined;
    agent.link.close(ending.why);
    if (agent.record.ready) this.sessions.log(session, { kind: "agent_exited", why: ending.why });
    this.sessions.save(session);
    this.emit("gone", session, ending);
  }

  private receive(id: string, lines: Buffer): void {
    const session = this.owners.get(id);
    const agent = session?.agent;
    if (!session || !agent) return;
    this.emit("output", session);
    for (const line of splitLines(lines)) {
      if (session.agent !== agent) return;
      try {
        agent.link.receive(line);
      } catch (error) {
        // The keeper would hand the same line to the next daemon, so no line may bring one down.
        log(`cannot handle a line from ${session.name}`, error);
      }
    }
  }

  private takeUpdate(session: Session, agent: Agent, update: SessionUpdate): void {
    const { record } = agent;
    const cue = session.harnessFamily.modeCue?.(update);
    if (cue !== undefined) return void this.emit("modeCued", session, cue);
    if (record.replaying && CONVERSATION_UPDATES.includes(update.sessionUpdate)) return;
    const describesMode =
      update.sessionUpdate === "current_mode_update" || update.sessionUpdate === "config_option_update";
    if (describesMode) {
      agent.takeOptions(update);
      agent.reportedMode = textAt(update, "currentModeId") ?? agent.reportedMode;
      if (!record.ready) return;
    }
    agent.trackToolCall(update);
    this.sessions.log(session, { kind: "update", update });
    this.emit("update", session, update);
    if (describesMode) this.emit("modeReported", session);
  }
}
