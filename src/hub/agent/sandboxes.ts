import type { Level } from "../../authority/standing.js";
import type { Harness } from "../../config/catalog.js";
import type { Sandbox } from "../../machine/machine.js";
import type { Result } from "../../protocol/methods/index.js";
import { placesOf } from "../../sandbox/sandbox-paths.js";
import { inheritable } from "../../system/environment.js";
import type { Place } from "../../system/writable-places.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { SessionRecord } from "../session/record.js";
import type { Session } from "../session/session.js";

/** Says what each sandboxed session may reach, and keeps its machine told of that. */
export class Sandboxes {
  constructor(private readonly services: Uses<"config" | "grants" | "machine" | "sessions" | "writable">) {}

  readonly reactions: Reactions = {
    levels_changed: ({ sessions }) => this.publish(sessions),
    config_changed: () => this.publish(this.services.sessions.all()),
    grants_changed: () => this.publish(this.services.sessions.all()),
  };

  /** Also removes the sandboxes of sessions that are gone. */
  async recover(): Promise<void> {
    const { machine, sessions, writable } = this.services;
    this.publish(sessions.all());
    // Release 0.2.0 kept no such list.
    writable.add(this.placesInUse());
    for (const id of await machine.sandboxes.list()) if (!sessions.withId(id)) await machine.sandboxes.remove(id);
  }

  /** The session's sandbox, for a job whose gateway proves itself by `token`. Undefined if the session has none. */
  of(session: Session, token: string, harness?: Harness): Sandbox | undefined {
    const { id, level, record } = session;
    if (!level.sandbox) return undefined;
    if (!record.sandboxPaths) throw new Error(`${session.name} has no sandbox`);
    return {
      ...{ id, paths: record.sandboxPaths, write: level.sandbox.write, hosts: this.hostsOf(session), harness },
      teamId: session.root.id,
      on: record.on,
      outerEnv: inheritable(session.environment),
      proof: { sessionId: id, token },
    };
  }

  /** Every host that the session may reach besides its model's. */
  hostsOf({ level, record }: { level: Level; record: Pick<SessionRecord, "sandboxPaths"> }): string[] {
    const { grants, config } = this.services;
    const remembered = record.sandboxPaths ? grants.of(record.sandboxPaths.project).hosts : [];
    return [...new Set([...(level.sandbox?.hosts ?? []), ...remembered, ...config.current.sandbox.hosts])];
  }

  reachOf({ record: { sandboxPaths } }: Session): Result<"_acpmux/info">["reach"] {
    if (!sandboxPaths) return undefined;
    const { root, project } = sandboxPaths;
    const { hosts, read, env } = this.services.config.current.sandbox;
    return { root, project, ofProject: [...this.services.grants.of(project).hosts], hosts, read, env };
  }

  placesInUse(): Place[] {
    return this.services.sessions
      .all()
      .flatMap(({ record, level }) =>
        record.sandboxPaths ? placesOf(record.sandboxPaths, level.sandbox?.write ?? []) : [],
      );
  }

  private publish(changed: Session[]): void {
    const { machine, sessions } = this.services;
    for (const session of changed)
      if (session.level.sandbox && sessions.has(session))
        void machine.sandboxes.grantHosts(session.id, this.hostsOf(session));
  }
}
