import { AcpmuxError, asAcpmuxError, type Reason } from "./errors.js";
import { isObject, type JsonObject, textAt } from "./json.js";
import { OpenCalls } from "./open-calls.js";

export type RpcId = string | number;

export const RPC_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  authRequired: -32000,
  notFound: -32002,
  cancelled: -32800,
  /** Ours. ACP gives -32000 to "sign in", which makes an editor show a login dialog. */
  refused: -32010,
} as const;

const CODE_OF_REASON: Partial<Record<Reason, number>> = {
  "method.not_found": RPC_CODES.methodNotFound,
  "request.invalid": RPC_CODES.invalidParams,
  "request.too_large": RPC_CODES.invalidRequest,
  "session.not_found": RPC_CODES.notFound,
  "harness.auth_required": RPC_CODES.authRequired,
  internal: RPC_CODES.internal,
};

export function isRpcId(id: unknown): id is RpcId {
  return typeof id === "string" || typeof id === "number";
}

/** Serves a request or a notification. What it returns or throws answers a request. */
export type RpcHandler = (method: string, params: unknown) => unknown;

type Outcome = { result: unknown } | { error: AcpmuxError };

/** One end of a JSON-RPC 2.0 conversation, over any transport that carries whole messages. */
export class RpcPeer {
  private readonly calls: OpenCalls<Outcome>;
  private closedBy: AcpmuxError | undefined;

  constructor(
    private readonly write: (text: string) => void,
    private readonly handle: RpcHandler,
    idPrefix?: string,
  ) {
    this.calls = new OpenCalls(idPrefix);
  }

  /** Aborting `signal` tells the other end to drop the request; the promise still settles with its reply. */
  request(method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
    if (this.closedBy) return Promise.reject(this.closedBy);
    return new Promise((resolve, reject) => {
      const id = this.calls.open((outcome) => ("error" in outcome ? reject(outcome.error) : resolve(outcome.result)));
      signal?.addEventListener("abort", () => {
        if (this.calls.has(id)) this.notify("$/cancel_request", { requestId: id });
      });
      this.send({ id, method, params });
    });
  }

  notify(method: string, params: unknown): void {
    this.send({ method, params });
  }

  refuse(id: RpcId | null, error: AcpmuxError, code = CODE_OF_REASON[error.reason] ?? RPC_CODES.refused): void {
    this.send({ id, error: { code, message: error.message, data: { reason: error.reason } } });
  }

  receive(text: string): void {
    let message: unknown;
    try {
      message = JSON.parse(text);
    } catch {
      this.refuse(null, invalid("That line is not JSON."), RPC_CODES.parseError);
      return;
    }
    const id = isObject(message) && isRpcId(message.id) ? message.id : null;
    if (isObject(message) && typeof message.method === "string") void this.serve(id, message.method, message.params);
    else if (isObject(message) && ("result" in message || "error" in message)) this.settle(id, message);
    else this.refuse(id, invalid("That is neither a request nor a response."), RPC_CODES.invalidRequest);
  }

  close(error: AcpmuxError): void {
    this.closedBy = error;
    this.calls.settleAll({ error });
  }

  private async serve(id: RpcId | null, method: string, params: unknown): Promise<void> {
    try {
      const result = await this.handle(method, params);
      if (id !== null) this.send({ id, result: result ?? {} });
    } catch (error) {
      if (id !== null) this.refuse(id, asAcpmuxError(error));
    }
  }

  private settle(id: RpcId | null, { result, error }: JsonObject): void {
    if (id === null) return;
    const reason = (textAt(error, "data", "reason") ?? "internal") as Reason;
    const message = textAt(error, "message") ?? "The request failed.";
    this.calls.settle(id, error ? { error: new AcpmuxError(reason, message) } : { result });
  }

  private send(message: JsonObject): void {
    if (!this.closedBy) this.write(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }
}

function invalid(what: string): AcpmuxError {
  return new AcpmuxError("request.invalid", `${what} Send one JSON-RPC 2.0 object on each line.`);
}
