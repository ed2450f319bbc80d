import { seesHosts } from "../authority/relay.js";
import { sees } from "../authority/sandbox.js";
import type { Host } from "../hosts/host.js";
import type { HubEvents } from "../hub/events.js";
import type { Session } from "../hub/session/session.js";
import type { Changes } from "../protocol/events.js";
import { type Call, hostsInView } from "./handlers/handler.js";
import { SentRequests } from "./sent-requests.js";

/** Which rows a client watches. */
interface Scope {
  here(session: Session): boolean;
  onHost(host: Host, id: string): boolean;
}

/** Returns the rows of one tree as they are, or those of every machine, and sends what changes. */
export function watch(call: Call, root: Session | undefined, deltas = false): Changes {
  const watcher = new Watcher(
    call,
    {
      here: (session) => (!root || session.isWithin(root)) && sees(call.actor, session),
      onHost: () => !root,
    },
    deltas,
  );
  return watcher.start(root ? root.subtree() : call.hub.sessions.all());
}

export function watchOnHost(call: Call, owner: Host, rootId: string, deltas = false): Changes {
  // A row that has gone has no ancestors to tell by.
  const onHost = (host: Host, id: string) =>
    host === owner && (!host.mirror.row(id) || host.mirror.isWithin(id, rootId));
  return new Watcher(call, { here: () => false, onHost }, deltas).start([]);
}

/** While a client lags, each row waits once, not each change. */
class Watcher {
  private readonly unsent = new Set<Session>();
  private readonly unsentOnHosts = new Map<string, Host>();
  /** The tasks or a host's state changed. */
  private boardChanged = true;
  private waiting = false;
  private readonly sent: SentRequests | undefined;

  constructor(
    private readonly call: Call,
    private readonly scope: Scope,
    deltas: boolean,
  ) {
    this.sent = deltas ? new SentRequests() : undefined;
  }

  start(present: Session[]): Changes {
    const { hub, daemon, connection } = this.call;
    const onSessions = ({ sessions: changed }: HubEvents["rows_committed"]) => {
      for (const session of changed) if (this.scope.here(session)) this.unsent.add(session);
      this.send();
    };
    const onTasks = () => {
      this.boardChanged = true;
      this.sendAfterCommit();
    };
    const onHost = (host: Host, ids: string[], board: boolean) => {
      this.note(host, ids);
      this.boardChanged ||= board;
      this.sendAfterCommit();
    };
    const unsubscribe = hub.views.subscribe("a watch", { rows_committed: onSessions, tasks_changed: onTasks });
    if (seesHosts(this.call.actor)) daemon.hosts.on("changed", onHost);
    connection.keep("watch", () => {
      unsubscribe();
      daemon.hosts.off("changed", onHost);
    });
    for (const session of present) this.unsent.add(session);
    for (const host of hostsInView(this.call))
      this.note(
        host,
        host.mirror.rows().map(({ sessionId }) => sessionId),
      );
    return this.take();
  }

  private note(host: Host, ids: string[]): void {
    for (const id of ids) if (this.scope.onHost(host, id)) this.unsentOnHosts.set(id, host);
  }

  private sendAfterCommit(): void {
    this.call.hub.views.afterCommit(() => this.send());
  }

  private send(): void {
    const { connection } = this.call;
    if (this.waiting || (this.unsent.size === 0 && this.unsentOnHosts.size === 0 && !this.boardChanged)) return;
    if (!connection.outlet.congested()) return void connection.notify("_acpmux/changes", this.take());
    this.waiting = true;
    connection.outlet.whenDrained(() => {
      this.waiting = false;
      this.sendAfterCommit();
    });
  }

  private take(): Changes {
    const { hub, daemon, actor } = this.call;
    const present = [...this.unsent].filter((session) => hub.sessions.has(session));
    const changes: Changes = {
      sessions: present.map((session) => hub.views.row(session)),
      prompts: hub.views.pending(present),
      removed: [...this.unsent].filter((session) => !hub.sessions.has(session)).map(({ id }) => id),
    };
    for (const [id, { mirror }] of this.unsentOnHosts) {
      const row = mirror.row(id);
      if (row) changes.sessions.push(row);
      else changes.removed.push(id);
      changes.prompts.push(...mirror.requestsOf(id));
    }
    if (this.boardChanged) {
      changes.tasks = [...hub.views.tasks(), ...hostsInView(this.call).flatMap(({ mirror }) => mirror.tasks)];
      if (seesHosts(actor)) changes.hostProblems = daemon.hosts.problems();
    }
    this.unsent.clear();
    this.unsentOnHosts.clear();
    this.boardChanged = false;
    return this.call.connection.isFirstRelease ? withFirstKinds(changes) : (this.sent?.deltasOf(changes) ?? changes);
  }
}

function withFirstKinds(changes: Changes): Changes {
  const known = <Kind>(kind: Kind) => (kind === "network" || kind === "budget" ? "permission" : kind);
  return {
    ...changes,
    sessions: changes.sessions.map((row) => ({ ...row, waitingOn: known(row.waitingOn) })),
    prompts: changes.prompts.map((request) => ({ ...request, kind: known(request.kind) })),
  };
}
