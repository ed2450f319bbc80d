import type { McpServer } from "@agentclientprotocol/sdk";
import { type Level, lineage, type Standing } from "../authority/standing.js";
import type { Ask } from "../harness/ask.js";
import type { AgentRequest, Family } from "../harness/family.js";
import type { ActorKind } from "../protocol/events.js";
import type { JsonObject } from "../protocol/json.js";
import type { ModeTable } from "../protocol/levels.js";
import type { SessionState, TurnResult, Usage } from "../protocol/rows.js";
import type { RpcId } from "../protocol/rpc.js";
import { isBusy } from "../protocol/states.js";
import type { Environment } from "../system/home.js";
import type { Agent, AgentRecord } from "./agent.js";
import type { Catalog } from "./catalog.js";
import type { Worktree } from "./worktrees.js";

export type News = "finished" | "failed" | "waiting";

/** Everything about a session that outlives the daemon. It is a stored format: a change needs a migration. */
export interface SessionRecord {
  id: string;
  /** The number of its log in the journal. */
  log: number;
  name: string;
  harness: string;
  family: string;
  model: string | null;
  /** The harness's options that were set, to set again on a new agent. */
  options: Record<string, string | boolean>;
  cwd: string;
  worktree?: Worktree;
  parent: string | null;
  level: Level;
  outsideParent?: boolean;
  /** The way from its parent's folder to its own, with a repository's worktrees laid over each other. */
  placeInParent?: string;
  remoteOrigin?: boolean;
  personStarted?: boolean;
  /** It is wider than its parent and has no asking mode to go to, so it may not run. */
  stranded?: boolean;
  /** Until its first agent is up and held: its starter's level as it was last held to it. */
  unheld?: { starterLevel: string };
  awaitsTrust?: boolean;
  /** The harness's own session. One that was never prompted cannot be resumed. */
  conversation?: { id: string; prompted: boolean };
  /** The harness's session to fork when the first agent starts, if there is one. */
  forkOf?: { conversationId: string | null };
  agent?: AgentRecord;
  turn?: { promptId: string; startSeq: number; cancelling?: boolean };
  /** Prompt ids, in order. */
  queue: string[];
  lastTurn?: TurnResult & { startSeq: number };
  stoppedBy?: ActorKind;
  usage?: Usage;
  treeUsage?: Usage;
  /** The running total of cost that its harness last reported. */
  reportedCost?: number;
  /** Its parent is prompted when it has news. */
  wake?: boolean;
  /** What has happened to it that its parent has not seen. */
  news?: News;
  /** The hash of its opener's client id. */
  opener?: string;
  startKey?: string;
  createdAt: number;
  updatedAt: number;
}

/** What a client gave for launching agents. It may hold secrets, so it is never stored. */
export interface LaunchFields {
  env?: Record<string, string>;
  mcpServers?: McpServer[];
  meta?: JsonObject;
}

/** A prompt as stored. What it means is read from the request again by each daemon. */
export interface PromptRecord {
  permissionId: string;
  sessionId: string;
  askedAt: number;
  answerable: boolean;
  /** Absent for a trust card, which is the daemon's own. */
  origin?: { requestId: RpcId; request: AgentRequest };
}

export interface OpenPrompt {
  record: PromptRecord;
  ask: Ask;
}

export class Session implements Standing {
  readonly children = new Set<Session>();
  readonly prompts = new Map<string, OpenPrompt>();
  launchFields: LaunchFields = {};
  agent: Agent | undefined;
  launching: { done: Promise<void>; abort: AbortController } | undefined;
  /** Settles when its last agent's processes are gone. */
  ending: Promise<void> | undefined;
  /** Counts changes of level, so that a hold can tell that one happened while it waited. */
  levelChanges = 0;
  stalled = false;
  /** The clients that follow it or wait for it. */
  readonly audience = { present: 0, arrivals: 0 };

  constructor(
    readonly record: SessionRecord,
    readonly parent: Session | null,
    private readonly catalog: Catalog,
  ) {}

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

  get state(): SessionState {
    const { stoppedBy, turn, queue, lastTurn } = this.record;
    if (stoppedBy) return "stopped";
    if (this.prompts.size > 0) return "input";
    if (turn) return "working";
    if (this.launching) return "starting";
    if (queue.length > 0) return "queued";
    return lastTurn?.outcome === "failed" || lastTurn?.outcome === "outcome_unknown" ? "failed" : "idle";
  }

  get busy(): boolean {
    return isBusy(this.state);
  }

  /** That of the client that started its tree, else the daemon's. */
  get environment(): Environment {
    return lineage<Session>(this).find((node) => node.launchFields.env)?.launchFields.env ?? process.env;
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
