import type { Hub } from "../../hub/hub.js";
import type { Caller } from "../../hub/sessions.js";
import type { StartRequest } from "../../hub/starts.js";
import type { MethodName, Parsed, Result } from "../../protocol/methods/index.js";
import type { Connection } from "../connection.js";

/** What handlers may ask of the process that they run in. */
export interface Daemon {
  readonly startedAt: number;
  readonly standIn: boolean;
  readonly webUrl: string;
  shutdown(endAgents: boolean): Promise<void>;
}

export interface Call {
  hub: Hub;
  daemon: Daemon;
  connection: Connection;
  actor: Caller;
  /** The same for a tool call that is repeated after a lost connection. */
  callKey?: string;
  /** Aborts when the caller of a tool gives up on it. */
  cancelled?: AbortSignal;
}

export type Handlers<Name extends MethodName> = {
  [Each in Name]: (params: Parsed<Each>, call: Call) => Result<Each> | Promise<Result<Each>>;
};

type StartParams = Omit<StartRequest, "actor" | "launchFields" | "opener"> & { env?: Record<string, string> };

/** Takes only the fields that a client may name, since some schemas let others through. */
export function startRequest({ actor, connection }: Call, params: StartParams): StartRequest {
  const { harness, model, preset, name, cwd, policy, mode, parent, worktree, wake } = params;
  return {
    ...{ actor, harness, model, preset, name, cwd, policy, mode, parent, worktree, wake },
    launchFields: { env: params.env ?? connection.env },
    opener: connection.openerId,
  };
}
