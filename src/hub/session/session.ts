import { bindingRules } from "../../authority/judge.js";
import { describeRemote } from "../../authority/remote.js";
import { kindOfRule } from "../../authority/rules.js";
import { type Actor, type Level, lineage, type Standing } from "../../authority/standing.js";
import type { Catalog } from "../../config/catalog.js";
import type { AcpAgent } from "../../harness/acp-agent.js";
import type { Ask } from "../../harness/ask.js";
import type { AgentRequest, Family } from "../../harness/family.js";
import type { ActorKind, Attribution } from "../../protocol/events.js";
import type { ModeTable } from "../../protocol/levels.js";
import type { RequestOption, SessionState } from "../../protocol/rows.js";
import type { RpcId } from "../../protocol/rpc.js";
import { hasFailed, isBusy } from "../../protocol/states.js";
import { pathsOfClone } from "../../sandbox/sandbox-paths.js";
import type { Environment } from "../../system/home.js";
import type { Worktree } from "../../workspace/checkout.js";
import { projectOf } from "../../workspace/repository.js";
import type { AgentState } from "./agent-state.js";
import { type Blocker, type Gate, gateOf } from "./gate.js";
import type { Live } from "./live.js";
import type { SessionRecord } from "./record.js";

export type Caller = Actor<Session>;

export function attribution(actor: Caller): Attribution {
  if (actor.kind === "remote") return { by: "remote", byRemote: describeRemote(actor) };
  if (actor.kind !== "session") return { by: actor.kind };
  return { by: "session", bySession: { session: actor.session.id, name: actor.session.name } };
}

/** A request as stored. What it means is read from `origin` again by each daemon. */
export interface RequestRecord {
  permissionId: string;
  sessionId: string;
  askedAt: number;
  answerable: boolean;
  /** Set for an agent's request. */
  origin?: { requestId: RpcId; request: AgentRequest };
  /** Set for the daemon's own. A trust card has neither. */
  own?: OwnRequest;
  /** The policy has not seen the request yet, so the journal does not have it and nobody is shown it. */
  unjudged?: true;
}

/** What the daemon asks the person, for a session. */
export interface OwnRequest {
  /** A session has one request for each topic, however often it is asked, and by whichever daemon. */
  topic: string;
  kind: "permission" | "network" | "budget";
  title: string;
  note: string;
  options: RequestOption[];
  /** For a permission: what would be run for the session, and the files that this would change. */
  command?: string;
  paths?: string[];
}

export interface OpenRequest {
  record: RequestRecord;
  ask: Ask;
  /** The rules that would allow its like. */
  suggestedRules?: string[];
  /** Nothing waits on it any more, but the person can still decide it for next time. */
  inBackground?: boolean;
}

/** The parts of a session that only `Sessions` writes. */
export interface SessionCell {
  record: SessionRecord;
  agentState: AgentState;
  live: Readonly<Live>;
}

/** A session as the rest of the hub reads it. */
export class Session implements Standing {
  readonly children = new Set<Session>();
  readonly requests = new Map<string, OpenRequest>();
  /** The clients that follow it or wait for it. */
  readonly audience = { present: 0, arrivals: 0 };

  constructor(
    private readonly cell: Readonly<SessionCell>,
    readonly parent: Session | null,
    private readonly catalog: Catalog,
  ) {}

  /** Replaced whole on a change, so read it again after every change and every `await`. */
  get record(): SessionRecord {
    return this.cell.record;
  }

  get agentState(): AgentState {
    return this.cell.agentState;
  }

  get live(): Readonly<Live> {
    return this.cell.live;
  }

  get agent(): AcpAgent | undefined {
    return "agent" in this.agentState ? this.agentState.agent : undefined;
  }

  /** The agent, unless that is still launching. */
  get launchedAgent(): AcpAgent | undefined {
    return this.agentState.phase === "launching" ? undefined : this.agent;
  }

  get gate(): Gate {
    return gateOf(this.record.blockers, this);
  }

  get stoppedBy(): ActorKind | undefined {
    return this.blocker("stopped")?.by;
  }

  get id(): string {
    return this.record.id;
  }

  get name(): string {
    return this.record.name;
  }

  get family(): string {
    return this.record.family;
  }

  get harnessFamily(): Family {
    return this.catalog.family(this.record.family);
  }

  get modes(): ModeTable {
    return this.harnessFamily.modes;
  }

  get level(): Level {
    return this.record.level;
  }

  get outsideParent(): boolean {
    return this.record.outsideParent ?? false;
  }

  get remoteOrigin(): boolean {
    return this.record.remoteOrigin ?? false;
  }

  get personStarted(): boolean {
    return this.record.personStarted ?? false;
  }

  /** It has no agent and no checkout yet, because it waits for other sessions or for a place. */
  get hasNotBegun(): boolean {
    return this.record.blockers.some(({ reason }) => reason === "after" || reason === "line");
  }

  /** A land, a sync or a rewind is under way, and may move its checkout. */
  get isCheckoutHeld(): boolean {
    return this.record.blockers.some(
      ({ reason }) => reason === "landing" || reason === "syncing" || reason === "rewinding",
    );
  }

  get isReviewer(): boolean {
    return this.record.reviewTask !== undefined;
  }

  get opener(): string | undefined {
    return this.record.opener;
  }

  get state(): SessionState {
    const { turn, queue, lastTurn, agent } = this.record;
    if (this.stoppedBy) return "stopped";
    if (this.waitingOn) return "input";
    if (turn || agent?.worksUnprompted || this.blocker("landing") || this.blocker("rewinding")) return "working";
    if (this.agentState.phase === "launching" || this.blocker("setup")) return "starting";
    if (queue.length > 0) return "queued";
    return lastTurn && hasFailed(lastTurn) ? "failed" : "idle";
  }

  get waitingOn(): OpenRequest | undefined {
    for (const request of this.requests.values()) if (!request.inBackground) return request;
    return undefined;
  }

  /** The worktree, unless that has gone with a land. */
  get worktree(): Worktree | undefined {
    return this.blocker("checkout") ? undefined : this.record.worktree;
  }

  /** What the person's lasting grants for it are kept under. */
  get project(): string {
    const { sandboxPaths, worktree, cwd } = this.record;
    return sandboxPaths?.project ?? (worktree ? pathsOfClone(worktree).project : projectOf(cwd));
  }

  /** The first session of its team. */
  get root(): Session {
    return this.parent?.root ?? this;
  }

  get busy(): boolean {
    return isBusy(this.state);
  }

  /**
   * The one definition of "at work": a turn is open or queued, the agent goes on with none open, or it is being rewound.
   * A job that was left running, such as a server, is not work: it may never end.
   */
  get isAtWork(): boolean {
    const { turn, queue, agent } = this.record;
    return (
      turn !== undefined ||
      queue.length > 0 ||
      agent?.worksUnprompted === true ||
      this.blocker("rewinding") !== undefined
    );
  }

  /** The meter counts what its agent spends. A model that the meter does not carry clears `metered`. */
  get isCountedOnWire(): boolean {
    return this.record.metered === "wire" && this.record.agent?.meter?.isUsed === true;
  }

  /** How many jobs of the agent outlive its turn. They end with the agent. */
  get jobs(): number {
    return Object.keys(this.record.agent?.jobs ?? {}).length;
  }

  /** The environment of the client that started the session's tree, else the daemon's. */
  get environment(): Environment {
    return lineage<Session>(this).find(({ live }) => live.launchFields.env)?.live.launchFields.env ?? process.env;
  }

  /** Whether a rule restricts its reads, and its harness can be made to ask about them. */
  get mustAskForReads(): boolean {
    const restrictsReads = (rule: string) => ["read", "*"].includes(kindOfRule(rule));
    return this.harnessFamily.canAskForReads === true && bindingRules(this).some(restrictsReads);
  }

  blocker<Reason extends Blocker["reason"]>(reason: Reason): (Blocker & { reason: Reason }) | undefined {
    return (this.record.blockers as Blocker[]).find(
      (blocker): blocker is Blocker & { reason: Reason } => blocker.reason === reason,
    );
  }

  /** Itself and its descendants, parents first. `enter` can keep the walk out of a branch. */
  subtree(enter: (child: Session) => boolean = () => true): Session[] {
    const found: Session[] = [this];
    for (const node of found) for (const child of node.children) if (enter(child)) found.push(child);
    return found;
  }

  /** Counts a client among its audience, until the returned function is called. */
  attend(): () => void {
    this.audience.present++;
    this.audience.arrivals++;
    return () => this.audience.present--;
  }

  isWithin(ancestor: Session): boolean {
    return lineage<Session>(this).includes(ancestor);
  }
}
