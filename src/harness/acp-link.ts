import { randomBytes } from "node:crypto";
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { dig, isObject, type JsonObject, nestsDeeperThan, numberAt, textAt } from "../protocol/json.js";
import { OpenCalls } from "../protocol/open-calls.js";
import { isRpcId, RPC_CODES, type RpcId } from "../protocol/rpc.js";
import { clock } from "../system/clock.js";

/** An error that the agent answered with. */
export class AgentError extends Error {
  constructor(
    readonly code: number | undefined,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }

  get needsSignIn(): boolean {
    return this.code === RPC_CODES.authRequired;
  }
}

export type AgentResponse = { result: unknown; error?: undefined } | { error: AgentError };

export interface Pipe {
  /** Exactly once, over a restart of the daemon. */
  deliver(line: string): void;
  write(line: string): void;
}

export interface LinkListener {
  update(update: SessionUpdate): void;
  request(id: RpcId, method: string, params: JsonObject): void;
  withdrawn(id: RpcId): void;
  signInReported(signedIn: boolean): void;
  notified(method: string, params: JsonObject): void;
  /** The response to a request sent with `begin`, perhaps by an earlier daemon. */
  response(id: RpcId, response: AgentResponse): void;
}

const RUN = randomBytes(3).toString("hex");
const MAX_DEPTH = 1000;

/**
 * JSON-RPC with one agent. It is not the SDK's connection, because requests in both directions must stay open over a
 * restart, and because each line must take effect before the commit that records it as read.
 */
export class AcpLink {
  private readonly calls = new OpenCalls<AgentResponse>(RUN);
  private closedBy: AgentError | undefined;

  constructor(
    private readonly pipe: Pipe,
    private readonly listener: LinkListener,
  ) {}

  /** `onResult` runs before the next line is read, which a promise's continuation would not. */
  call(method: string, params: JsonObject, timeoutMs: number, onResult?: (result: unknown) => void): Promise<unknown> {
    if (this.closedBy) return Promise.reject(this.closedBy);
    return new Promise((resolve, reject) => {
      const id = this.calls.open((response) => {
        timer.cancel();
        if (response.error) return reject(response.error);
        onResult?.(response.result);
        resolve(response.result);
      });
      const timer = clock.after(timeoutMs, () =>
        this.calls.settle(id, { error: new AgentError(undefined, `no answer to ${method} in ${timeoutMs / 1000} s`) }),
      );
      this.pipe.write(frame({ id, method, params }));
    });
  }

  begin(id: RpcId, method: string, params: JsonObject): void {
    this.pipe.deliver(frame({ id, method, params }));
  }

  notify(method: string, params: JsonObject): void {
    this.pipe.deliver(frame({ method, params }));
  }

  respond(id: RpcId, result: unknown): void {
    this.pipe.deliver(frame({ id, result }));
  }

  refuse(id: RpcId, code: number, message: string): void {
    this.pipe.deliver(frame({ id, error: { code, message } }));
  }

  close(why: string): void {
    const error = new AgentError(undefined, why);
    this.closedBy ??= error;
    this.calls.settleAll({ error });
  }

  /** A line that is no frame, such as a banner or a log line, is passed over. */
  receive(line: string): void {
    const message = parseFrame(line);
    if (!message) return;
    const { id, method } = message;
    const params = isObject(message.params) ? message.params : {};
    if (typeof method !== "string") {
      if (isRpcId(id) && ("result" in message || "error" in message)) this.settle(id, message);
    } else if (isRpcId(id)) this.listener.request(id, method, params);
    else if (method === "session/update" && isUpdate(params.update)) this.listener.update(params.update);
    else if (method === "$/cancel_request" && isRpcId(params.requestId)) this.listener.withdrawn(params.requestId);
    else if (method === "_auth/status_update")
      this.listener.signInReported(dig(params, "authStatus", "kind") !== "none");
    else this.listener.notified(method, params);
  }

  private settle(id: RpcId, { result, error }: JsonObject): void {
    const response = error
      ? { error: new AgentError(numberAt(error, "code"), describeError(error), dig(error, "data")) }
      : { result };
    if (!this.calls.settle(id, response)) this.listener.response(id, response);
  }
}

function frame(message: JsonObject): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}

function parseFrame(line: string): JsonObject | undefined {
  // Text printed without a newline ends up in front of the next frame.
  const start = line.startsWith("{") ? 0 : line.search(/\{"(jsonrpc|id|method)"/);
  // What is nested deeper could be parsed, but not serialized for the journal.
  if (start < 0 || (line.length > 2 * MAX_DEPTH && nestsDeeperThan(line, MAX_DEPTH))) return undefined;
  try {
    return JSON.parse(line.slice(start));
  } catch {
    return undefined;
  }
}

/** Checks as much of an update's shape as the daemon and its clients rely on. */
function isUpdate(update: unknown): update is SessionUpdate {
  if (!isObject(update) || typeof update.sessionUpdate !== "string") return false;
  if (update.sessionUpdate.startsWith("tool_call")) return typeof update.toolCallId === "string";
  if (!/^(user_message|agent_message|agent_thought)_chunk$/.test(update.sessionUpdate)) return true;
  const { content } = update;
  return isObject(content) && (content.type !== "text" || typeof content.text === "string");
}

function describeError(error: unknown): string {
  const detail = dig(error, "data", "details") ?? dig(error, "data", "message") ?? dig(error, "data");
  const message = textAt(error, "message") ?? "an error";
  return typeof detail === "string" && !message.includes(detail) ? `${message}: ${detail}` : message;
}
