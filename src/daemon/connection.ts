import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { ClientCapabilities } from "@agentclientprotocol/sdk";
import { callerRequired, identify, linkRequired } from "../authority/actors.js";
import type { Hub } from "../hub/hub.js";
import { maskDeep } from "../hub/secrets.js";
import type { Caller } from "../hub/session/session.js";
import { hashSecret } from "../identity/tokens.js";
import { AcpmuxError } from "../protocol/errors.js";
import { nestsDeeperThan } from "../protocol/json.js";
import { LIMITS } from "../protocol/limits.js";
import type { Proof } from "../protocol/methods/acp.js";
import { isRpcId, type RpcId, RpcPeer } from "../protocol/rpc.js";
import { clock } from "../system/clock.js";
import { SandboxQuota } from "./sandbox-quota.js";

/** The way to one client. */
export interface Outlet {
  send(text: string): void;
  /** The client is not keeping up. Nothing that can be read again later is sent meanwhile. */
  congested(): boolean;
  /** Calls back in a later turn of the event loop, once the client has caught up. */
  whenDrained(callback: () => void): void;
  close(): void;
}

export type Transport = "socket" | "web" | "link";
export type Connect = (transport: Transport, outlet: Outlet) => Connection;

export type Serve = (connection: Connection, method: string, params: unknown) => unknown;

/** One client. Its first `initialize` fixes who it is, for as long as that proof holds. */
export class Connection {
  readonly peer: RpcPeer;
  /** Aborts when the client has gone. */
  readonly closed: AbortSignal;
  capabilities: ClientCapabilities = {};
  env: Record<string, string> | undefined;
  keyHash: string | undefined;
  /** The client is inside a sandbox, and nothing that it presents changes who it is. */
  isSandboxed = false;
  quota: SandboxQuota | undefined;
  /** How much of an unfinished request the transport holds. */
  heldBytes = () => 0;
  /** The client is a link from 0.1.0, which drops all rows if one has a kind of request that it does not know. */
  isFirstRelease = false;
  /** Set when the connection has been handed to another protocol. */
  divert: ((text: string) => void) | undefined;
  private initialized = false;
  private clientId = hashSecret(randomUUID());
  private callerSession: Proof["callerSession"];
  private readonly closing = new AbortController();
  private readonly subscriptions = new Map<string, () => void>();

  constructor(
    private readonly hub: Hub,
    public transport: Transport,
    readonly outlet: Outlet,
    serve: Serve,
  ) {
    this.closed = this.closing.signal;
    setMaxListeners(0, this.closed);
    this.peer = new RpcPeer(
      (text) => outlet.send(text),
      (method, params) =>
        this.quota ? this.quota.during(() => serve(this, method, params)) : serve(this, method, params),
      randomUUID().slice(0, 8),
    );
  }

  get actor(): Caller {
    const { views, keys } = this.hub;
    const claim = this.callerSession;
    const key = this.keyHash === undefined ? undefined : keys.find(this.keyHash);
    return identify({
      onSocket: this.transport === "socket",
      claimsSession: claim !== undefined,
      session: claim && views.provenSession(claim.sessionId, claim.token),
      personKeyValid: key !== undefined,
      device: key?.device,
      clientId: this.clientId,
    });
  }

  /** Whether the client is an agent, or says that it is. */
  get isAgent(): boolean {
    return this.transport === "socket" && this.callerSession !== undefined;
  }

  initialize(proof: Proof = {}, capabilities: ClientCapabilities | undefined): void {
    if (this.initialized) return;
    this.initialized = true;
    if (this.isSandboxed) return;
    this.keyHash = proof.personKey === undefined ? undefined : hashSecret(proof.personKey);
    const isRemote = this.actor.kind === "remote";
    if (!isRemote) this.callerSession = proof.callerSession;
    this.isFirstRelease = this.transport === "link" && proof.version === undefined;
    this.capabilities = capabilities ?? {};
    if (!this.isAgent && !isRemote) this.env = proof.env;
    if (proof.clientId) this.clientId = hashSecret(proof.clientId);
    if (this.transport !== "socket" || isRemote) this.closeWithKey();
  }

  /** Only before `initialize`, which fixes who the client is. */
  becomeLink(): void {
    if (this.initialized || this.transport !== "socket") throw linkRequired();
    this.transport = "link";
  }

  /** For a sandbox's gateway, before it passes on anything from inside. */
  enterSandbox(proof: { sessionId: string; token: string }): void {
    const session = this.hub.views.provenSession(proof.sessionId, proof.token);
    if (this.initialized || this.quota || !session?.level.sandbox) throw callerRequired({ kind: "unproven" });
    const quota = SandboxQuota.of(session);
    this.keep(
      "quota",
      quota.join(() => this.heldBytes()),
    );
    this.quota = quota;
    this.isSandboxed = true;
    this.callerSession = proof;
  }

  /** Everything that an agent reads passes through here. */
  shown<Value>(value: Value): Value {
    return this.isAgent ? maskDeep(value) : value;
  }

  notify(method: string, params: unknown): void {
    this.peer.notify(method, this.shown(params));
  }

  receive(text: string): void {
    if (text.length > 2 * LIMITS.requestDepth && nestsDeeperThan(text, LIMITS.requestDepth)) {
      const message = `The request nests deeper than ${LIMITS.requestDepth} levels. Flatten it.`;
      this.peer.refuse(leadingId(text), new AcpmuxError("request.too_large", message));
    } else if (this.divert) this.divert(text);
    else this.peer.receive(text);
  }

  /** Holds a subscription until it is replaced, dropped, or the client goes. */
  keep(name: string, stop: (() => void) | undefined): void {
    this.subscriptions.get(name)?.();
    if (stop && !this.closed.aborted) this.subscriptions.set(name, stop);
    else {
      this.subscriptions.delete(name);
      stop?.();
    }
  }

  close(): void {
    this.closing.abort();
    this.peer.close(new AcpmuxError("daemon.disconnected", "The client has gone."));
    for (const stop of this.subscriptions.values()) stop();
    this.subscriptions.clear();
  }

  /** Without its key it could make no call, but its subscriptions would go on. */
  private closeWithKey(): void {
    const { keys, store } = this.hub;
    const expiresAt = this.keyHash && keys.find(this.keyHash)?.expiresAt;
    const expiry = expiresAt ? clock.at(expiresAt, () => this.outlet.close()) : undefined;
    // A moment after the commit, so that a client that revokes its own key still gets the response.
    const revoked = (hash: string) =>
      hash === this.keyHash && store.committer.afterCommit(() => setImmediate(() => this.outlet.close()));
    keys.on("revoked", revoked);
    this.keep("key", () => {
      expiry?.cancel();
      keys.off("revoked", revoked);
    });
  }
}

/** The id of a request that is not parsed, if it comes first as it usually does, so that the refusal finds its caller. */
export function leadingId(text: string): RpcId | null {
  const written = /^\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(\d+|"[\w.:-]*")/.exec(
    text.slice(0, 300),
  )?.[1];
  const id: unknown = written?.startsWith('"') ? written.slice(1, -1) : written && Number(written);
  return isRpcId(id) ? id : null;
}
