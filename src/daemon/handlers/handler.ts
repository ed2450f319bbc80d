import { seesHosts } from "../../authority/relay.js";
import type { Host } from "../../hosts/host.js";
import type { Hosts } from "../../hosts/hosts.js";
import type { Placement } from "../../hosts/placement.js";
import type { HubForHandlers } from "../../hub/hub.js";
import type { Caller } from "../../hub/session/session.js";
import type { StartRequest } from "../../hub/team/start-draft.js";
import { dig } from "../../protocol/json.js";
import type { Cap } from "../../protocol/levels.js";
import type { MethodName, Parsed, Result } from "../../protocol/methods/index.js";
import { workOf } from "../../protocol/methods/work-fields.js";
import type { Connection } from "../connection.js";

/** What handlers may ask of the process that they run in. */
export interface Daemon {
  readonly startedAt: number;
  readonly standIn: boolean;
  readonly isOnDemand: boolean;
  readonly webUrl: string;
  readonly hosts: Hosts;
  readonly placement: Placement;
  shutdown(endAgents: boolean): Promise<void>;
}

export interface Call {
  hub: HubForHandlers;
  daemon: Daemon;
  connection: Connection;
  actor: Caller;
  /** A key that stays the same when a tool call is repeated after a lost connection. */
  callKey?: string;
  /** Aborts when the caller of a tool gives up on it. */
  cancelled?: AbortSignal;
  /** What the host that relays the call allows its own caller. */
  cap?: Cap;
  /** Puts a call that this one carries through all the same checks. */
  makeAnother(method: string, params: unknown, more: Pick<Call, "cap" | "callKey" | "cancelled">): Promise<unknown>;
}

export type Handlers<Name extends MethodName> = {
  [Each in Name]: (params: Parsed<Each>, call: Call) => Result<Each> | Promise<Result<Each>>;
};

type StartParams = Omit<StartRequest, "launchFields"> & { env?: Record<string, string> };

/** Takes only the fields that a client may name, since some schemas let others through. */
export function startRequest({ hub, connection }: Call, params: StartParams): StartRequest {
  const { harness, model, preset, name, cwd, policy, mode, parent, wake } = params;
  // A sandbox is told of no session outside its team, not even that it may not name it.
  for (const named of connection.isSandboxed ? [parent, params.fork, ...(params.after ?? [])] : [])
    if (named !== undefined) hub.sessions.get(named);
  return {
    ...{ harness, model, preset, name, cwd, policy, mode, parent, wake },
    ...workOf(params),
    launchFields: { env: params.env ?? connection.env },
  };
}

export function hostsInView({ daemon, actor }: Call): Host[] {
  return seesHosts(actor) ? daemon.hosts.all() : [];
}

/** The host that owns `HOST/name`, if the caller sees hosts. */
export function ownerOf({ daemon, actor }: Call, idOrName: string | undefined): Host | undefined {
  return idOrName !== undefined && seesHosts(actor) ? daemon.hosts.ownerOf(idOrName) : undefined;
}

/** Whether a decision carries an `answeredBy` of its own, in any of the places where a client might put one. */
export function namesAnAuthor(params: unknown): boolean {
  const places = [params, dig(params, "_meta"), dig(params, "_meta", "acpmux")];
  return places.some((place) => (dig(place, "answeredBy") ?? undefined) !== undefined);
}
