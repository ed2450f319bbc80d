import type { RpcId } from "./rpc.js";

/** The requests that one end of a JSON-RPC conversation has sent, and that have no response yet. */
export class OpenCalls<Response> {
  private readonly waiting = new Map<RpcId, (response: Response) => void>();
  private lastId = 0;

  /** `idPrefix` keeps a late response that was meant for an earlier process from settling a call of this one. */
  constructor(private readonly idPrefix = "") {}

  /** Returns the id to send the request under. */
  open(onResponse: (response: Response) => void): RpcId {
    const id = this.idPrefix ? `${this.idPrefix}-${++this.lastId}` : ++this.lastId;
    this.waiting.set(id, onResponse);
    return id;
  }

  has(id: RpcId): boolean {
    return this.waiting.has(id);
  }

  /** False if no call has that id. */
  settle(id: RpcId, response: Response): boolean {
    const onResponse = this.waiting.get(id);
    this.waiting.delete(id);
    onResponse?.(response);
    return onResponse !== undefined;
  }

  settleAll(response: Response): void {
    for (const id of [...this.waiting.keys()]) this.settle(id, response);
  }
}
