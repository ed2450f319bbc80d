import { join, relative } from "node:path";
import { RUNS_CODE } from "../../authority/paths.js";
import { AcpmuxError, asAcpmuxError, someOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { isWithin } from "../../protocol/paths.js";
import type { Environment } from "../../system/home.js";
import { changedBetween, type ProtectedFiles, protectedFilesIn } from "../../workspace/protected-files.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";

export const IN_PLACE_WARNING =
  "This sandbox works in your own folder. Its protected files are read-only as each turn begins, but that cannot hold for " +
  "one that is new, is a link, or that you replace during the turn. Each turn's end lists those that have changed.";

/** In the person's own folder, whatever another program would run by itself is protected. */
export async function protectedIn(
  { catalog, machine }: Uses<"catalog" | "machine">,
  root: string,
  env: Environment,
): Promise<ProtectedFiles> {
  const names = [...RUNS_CODE, ...catalog.ofAllFamilies("settingsFiles")];
  const targets = await machine.protectedPaths(root, [], names, env);
  const refusal = (why: string) => new AcpmuxError("sandbox.confined", `${why}. Start without --no-worktree.`);
  if (!targets || targets.includes(root)) throw refusal(`Git's hooks for ${root} cannot be kept read-only`);
  const files = await protectedFilesIn(
    machine.git(root, env),
    names,
    targets.filter((path) => isWithin(path, root)),
  );
  if (files.readOnly.length > LIMITS.protectedPaths)
    throw refusal(`${root} has more than ${LIMITS.protectedPaths} protected files`);
  return files;
}

/**
 * Looks after the sandboxes that work in the person's own folder. A mount protects one file as it is, so an agent is
 * started anew when the protected files are no longer those that it was started with.
 */
export class InPlace {
  /** The sessions whose folder has been looked at since their last turn. */
  private readonly fresh = new WeakSet<Session>();
  private readonly looks = new WeakMap<Session, Promise<void>>();

  constructor(
    private readonly services: Uses<"catalog" | "machine" | "sessions" | "writable">,
    private readonly agents: Agents,
  ) {}

  readonly reactions: Reactions = {
    turn_ended: ({ session }) => this.afterTurn(session),
    turn_paused: ({ session }) => this.afterTurn(session),
    own_work_ended: ({ session }) => this.afterTurn(session),
    agent_gone: ({ session }) => session.blocker("protecting") || this.afterTurn(session),
  };

  recover(): void {
    for (const session of this.services.sessions.all()) if (session.blocker("protecting")) this.beforeTurn(session);
  }

  /** Holds the turn back until the folder has been looked at. */
  beforeTurn(session: Session): void {
    const { sessions } = this.services;
    if (!session.record.sandboxPaths?.inPlace || this.fresh.has(session)) return;
    sessions.apply(session, { type: "gate_closed", blocker: { reason: "protecting" } });
    void this.look(session).then(() => {
      this.fresh.add(session);
      sessions.apply(session, { type: "gate_opened", reason: "protecting" });
    });
  }

  private afterTurn(session: Session): void {
    if (!session.record.sandboxPaths?.inPlace) return;
    this.fresh.delete(session);
    void this.look(session);
  }

  private look(session: Session): Promise<void> {
    const warn = (text: string) =>
      this.services.sessions.apply(session, { type: "noted", event: { kind: "warning", text } });
    const look = Promise.resolve(this.looks.get(session))
      .then(() => this.compare(session, warn))
      .catch((error) => warn(`Its protected files could not be looked at: ${asAcpmuxError(error).message}`));
    this.looks.set(session, look);
    return look;
  }

  private async compare(session: Session, warn: (text: string) => void): Promise<void> {
    const { catalog, sessions, writable } = this.services;
    const { root = "", inPlace } = session.record.sandboxPaths ?? {};
    const files = await protectedIn(this.services, root, session.environment);
    const before = inPlace?.stamps;
    if (JSON.stringify(files.stamps) === JSON.stringify(before)) return;
    const changed = changedBetween(before ?? files.stamps, files.stamps);
    const settings = catalog.ofAllFamilies("settingsFiles");
    const configuring = changed.filter(
      (path) => path in files.stamps && settings.some((name) => `/${path}/`.includes(`/${name}/`)),
    );
    writable.add(configuring.map((path) => ({ root: join(root, path), configuresHarnessIn: root })));
    if (changed.length > 0)
      warn(
        `These protected files have changed, by you or by the agent: ${someOf(changed, 100)}. Other programs run what they say, so read them.`,
      );
    sessions.apply(session, { type: "protected_files_found", files });
    const mountOf = (path: string) => relative(root, path);
    const isRemounted = files.readOnly.some((path) => before?.[mountOf(path)] !== files.stamps[mountOf(path)]);
    if (isRemounted && !session.record.turn)
      await this.agents.end(session, { why: "its protected files have changed", outcome: "cancelled" });
  }
}
