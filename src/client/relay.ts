import { asAcpmuxError } from "../protocol/errors.js";
import { dig, isObject, type JsonObject } from "../protocol/json.js";
import type { Greeting } from "../protocol/methods/acp.js";
import { isRpcId, RPC_CODES, type RpcId } from "../protocol/rpc.js";
import { assertSupported } from "../protocol/support.js";
import { LineBuffer, splitLines } from "../system/lines.js";
import type { Channel, Dial } from "./client.js";

export interface RelayOptions {
  dial: Dial;
  /** Requests to make on every new connection, one after the other, before any of the client's. */
  opening(): { method: string; params: unknown }[];
  /** May change a request of the client's, once, before it is first sent. */
  prepare?(request: JsonObject): void;
  /** Whether a message from the daemon is passed on. `unanswered` has the client's open requests, as of before it. */
  accept?(message: JsonObject, unanswered: ReadonlyMap<RpcId, JsonObject>): boolean;
  /** Whether to dial again as soon as the connection is lost, and not only when there is something to send. */
  eager?(): boolean;
}

const OPENING_ID = "acpmux-opening";

/** Pipes JSON-RPC between stdio and the daemon. After a restart it sends again whatever was not answered. */
export function relayStdio({ dial, opening, prepare, accept, eager }: RelayOptions): void {
  const unanswered = new Map<RpcId, JsonObject>();
  /** The daemon's own requests that are open. They end with it, and the next one asks again. */
  const asked = new Set<RpcId>();
  let unsent: (JsonObject | string)[] = [];
  let greeting: Greeting | undefined;
  let channel: Channel | undefined;
  let dialling = false;
  let dialled = false;

  const print = (line: string) => process.stdout.write(`${line}\n`);

  function refuse(id: RpcId, error: unknown): void {
    const { reason, message } = asAcpmuxError(error);
    unanswered.delete(id);
    print(JSON.stringify({ jsonrpc: "2.0", id, error: { code: RPC_CODES.internal, message, data: { reason } } }));
  }

  /** A request, or any other line as it was written. */
  function send(to: Channel, message: JsonObject | string): void {
    if (typeof message === "string") return void to.send(message);
    try {
      if (greeting) assertSupported(greeting, String(message.method), message.params);
      to.send(JSON.stringify(message));
    } catch (error) {
      refuse(message.id as RpcId, error);
    }
  }

  async function open(): Promise<void> {
    if (dialling) return;
    dialling = true;
    const steps = opening();
    const step = () => {
      const next = steps.shift();
      if (next) return opened.send(JSON.stringify({ jsonrpc: "2.0", id: OPENING_ID, ...next }));
      channel = opened;
      for (const message of unsent.splice(0)) send(opened, message);
    };
    const message = (line: string) => {
      const parsed = parse(line);
      const { id, method } = parsed;
      if (id === OPENING_ID) {
        if (dig(parsed, "result", "protocolVersion")) greeting = dig(parsed, "result", "_meta", "acpmux") as Greeting;
        return step();
      }
      if (accept?.(parsed, unanswered) ?? true) print(line);
      if (method === undefined && isRpcId(id)) unanswered.delete(id);
      else if (isRpcId(id)) asked.add(id);
    };
    const closed = () => {
      channel = undefined;
      dialling = false;
      unsent = [...unanswered.values()];
      for (const requestId of asked)
        print(JSON.stringify({ jsonrpc: "2.0", method: "$/cancel_request", params: { requestId } }));
      asked.clear();
      if (eager?.() || unsent.length > 0) void open();
    };
    let opened: Channel;
    try {
      opened = await dial({ message, closed }, dialled);
      dialled = true;
      step();
    } catch (error) {
      for (const id of unanswered.keys()) refuse(id, error);
      unsent = [];
      dialling = false;
    }
  }

  function forward(written: string): void {
    const message = parse(written);
    const { id, method } = message;
    const isRequest = method !== undefined && isRpcId(id);
    if (isRequest) prepare?.(message);
    const outgoing = isRequest ? message : written;
    if (isRequest) unanswered.set(id, message);
    else if (isRpcId(id)) asked.delete(id);
    const cancelled = method === "notifications/cancelled" && dig(message, "params", "requestId");
    if (isRpcId(cancelled)) unanswered.delete(cancelled);
    if (channel) send(channel, outgoing);
    else {
      unsent.push(outgoing);
      void open();
    }
  }

  const lines = new LineBuffer(
    Number.POSITIVE_INFINITY,
    (bytes) => splitLines(bytes).forEach(forward),
    () => {},
  );
  process.stdin.on("data", (chunk: Buffer) => lines.push(chunk));
  process.stdin.on("end", () => process.stdout.write("", () => process.exit(0)));
  process.stdout.on("error", () => process.exit(0));
}

function parse(line: string): JsonObject {
  try {
    const message: unknown = JSON.parse(line);
    return isObject(message) ? message : {};
  } catch {
    return {};
  }
}
