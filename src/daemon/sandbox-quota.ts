import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";

/** What all the connections out of one sandbox may make the daemon hold, together. */
export class SandboxQuota {
  private static readonly bySession = new WeakMap<object, SandboxQuota>();
  /** For each connection, how many bytes of an unfinished request it holds. */
  private readonly connections = new Set<() => number>();
  private calls = 0;

  static of(session: object): SandboxQuota {
    const quota = SandboxQuota.bySession.get(session) ?? new SandboxQuota();
    SandboxQuota.bySession.set(session, quota);
    return quota;
  }

  get freeBytes(): number {
    return [...this.connections].reduce((free, held) => free - held(), LIMITS.sandboxRequestBytes);
  }

  /** Returns the function that leaves again. */
  join(held: () => number): () => void {
    if (this.connections.size >= LIMITS.sandboxConnections) throw tooMany(LIMITS.sandboxConnections, "connections");
    this.connections.add(held);
    return () => this.connections.delete(held);
  }

  async during(call: () => unknown): Promise<unknown> {
    if (this.calls >= LIMITS.sandboxCalls) throw tooMany(LIMITS.sandboxCalls, "calls");
    this.calls++;
    try {
      return await call();
    } finally {
      this.calls--;
    }
  }
}

function tooMany(limit: number, what: string): AcpmuxError {
  return new AcpmuxError("request.too_large", `This sandbox has ${limit} ${what} open already. Wait for some to end.`);
}
