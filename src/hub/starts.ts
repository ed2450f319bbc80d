import { randomUUID } from "node:crypto";
import { outrunsCaller } from "../authority/actors.js";
import { assertKnownFolder, assertMayDrive } from "../authority/remote.js";
import type { Level, World } from "../authority/standing.js";
import { assertMayCheckOut, assertRoomUnder, boundByCaller, levelAtStart, needsTrust } from "../authority/start.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { Journal } from "../store/journal.js";
import type { Catalog } from "./catalog.js";
import type { ConfigFile } from "./config.js";
import type { Launcher } from "./launcher.js";
import type { Levels } from "./levels.js";
import type { Prompts } from "./prompts.js";
import type { Session } from "./session.js";
import { attribution, type Caller, type Sessions } from "./sessions.js";
import { type Draft, draftStart, type StartRequest } from "./start-draft.js";
import type { Stops } from "./stops.js";
import { hashSecret } from "./tokens.js";
import type { TrustedFolders } from "./trust.js";
import { untrusted } from "./trust-gate.js";
import type { Turns } from "./turns.js";
import type { Worktrees } from "./worktrees.js";

export interface StartsParts {
  catalog: Catalog;
  config: ConfigFile;
  journal: Journal;
  launcher: Launcher;
  levels: Levels;
  prompts: Prompts;
  sessions: Sessions;
  stops: Stops;
  trust: TrustedFolders;
  turns: Turns;
  world: World;
  worktrees: Worktrees;
}

const DAEMON: Caller = { kind: "local" };

/** One caller's idempotency key never finds another's session. */
export function scopedKey(actor: Caller, key: string): string {
  const own = (actor.kind === "session" && actor.session.id) || (actor.kind === "remote" && actor.device.id);
  return hashSecret(`${own || (actor.kind === "unproven" ? actor.kind : "user")} ${key}`);
}

/** The one path by which any session comes to be. */
export class Starts {
  private readonly underWay = new Map<string, Promise<Session>>();

  constructor(private readonly parts: StartsParts) {}

  /** A start that the last daemon did not finish goes on if it has a prompt to run. Nobody knows of any other. */
  recover(): void {
    for (const session of this.parts.sessions.all()) {
      const { unheld, queue, lastTurn, stoppedBy, awaitsTrust } = session.record;
      if (unheld && queue.length === 0 && !lastTurn && !stoppedBy && !awaitsTrust)
        void this.parts.stops.remove(DAEMON, session);
    }
  }

  async start(request: StartRequest): Promise<Session> {
    const { actor, idempotencyKey } = request;
    if (idempotencyKey === undefined) return this.bringUp(await this.create(request), request);
    const key = scopedKey(actor, idempotencyKey);
    let started = this.underWay.get(key);
    if (!started) {
      const created = Promise.resolve(this.parts.sessions.withStartKey(key) ?? this.create(request, key));
      started = created.then((session) => this.bringUp(session, request)).finally(() => this.underWay.delete(key));
      this.underWay.set(key, started);
    }
    return started;
  }

  private async bringUp(session: Session, { untilUp, prompt }: StartRequest): Promise<Session> {
    const { launcher, sessions, stops } = this.parts;
    const { record } = session;
    if (!record.unheld || record.lastTurn) return session;
    try {
      if (untilUp) await sessions.until(() => !record.awaitsTrust || session.prompts.size === 0);
      if (untilUp && record.awaitsTrust) throw untrusted(session);
      if (!record.awaitsTrust) await (prompt === undefined ? launcher.ensure(session) : session.launching?.done);
      return session;
    } catch (error) {
      await stops.remove(DAEMON, session);
      throw error;
    }
  }

  private async create(request: StartRequest, startKey?: string): Promise<Session> {
    const { journal, levels, prompts, sessions, trust, turns, world, worktrees } = this.parts;
    const { actor } = request;
    const draft = await draftStart(request, this.parts);
    const { starter, source, harness, folder } = draft;
    const id = randomUUID();
    // Judged before a worktree is made, and again after, as anything may have changed while git ran.
    let level = this.judge(request, draft);
    const made = request.worktree
      ? await worktrees.create(folder, `${request.name ?? harness.name}-${id.slice(0, 6)}`)
      : undefined;
    try {
      if (made) level = this.judge(request, draft);
    } catch (error) {
      if (made) await worktrees.remove(made.worktree);
      throw error;
    }
    const cwd = made?.cwd ?? folder;
    const forkable =
      source?.record.conversation?.prompted && source.record.cwd === cwd && source.record.harness === harness.name;
    const session = sessions.create({
      id,
      name: request.name ?? sessions.freeName(request.preset ?? harness.name),
      harness: harness.name,
      family: harness.family.name,
      model: draft.model,
      cwd,
      worktree: made?.worktree,
      parent: starter?.id ?? null,
      level,
      outsideParent: draft.outsideParent || undefined,
      placeInParent: draft.placeInParent,
      remoteOrigin: actor.kind === "remote" || starter?.record.remoteOrigin,
      personStarted: request.personStarted,
      unheld: { starterLevel: levels.stamp(starter) },
      awaitsTrust: needsTrust(actor, draft.outsideCaller, trust.covers(folder)) || undefined,
      forkOf: source && { conversationId: forkable ? (source.record.conversation?.id ?? null) : null },
      // A wake would have a wider session read what the caller put there.
      wake: (starter && request.wake && !outrunsCaller(actor, starter, world)) || undefined,
      opener: actor.kind === "local" ? request.opener : undefined,
      startKey,
    });
    if (actor.kind !== "session" && actor.kind !== "unproven") session.launchFields = request.launchFields ?? {};
    if (source) journal.copyConversation(source.record.log, session.record.log);
    levels.record(session, level, "started", level.origin, attribution(actor));
    if (session.record.awaitsTrust) prompts.askForTrust(session);
    if (request.prompt !== undefined) turns.submit(session, request.prompt, attribution(actor), request.promptId);
    return session;
  }

  private judge({ actor, name, policy, mode, personStarted, worktree }: StartRequest, draft: Draft): Level {
    const { sessions, trust, world } = this.parts;
    const { starter, harness, defaults, outsideParent } = draft;
    if (name !== undefined) sessions.assertNameFree(name);
    assertKnownFolder(actor, draft.folder, () => trust.knows(draft.folder, sessions.all()));
    if (starter) {
      sessions.get(starter.id);
      // A parent reads what its child says.
      if (!personStarted) assertMayDrive(actor, starter, world);
      if (starter.record.stoppedBy) {
        throw new AcpmuxError(
          "session.stopped",
          `${starter.name} is stopped, so nothing starts under it. Send it a prompt first.`,
        );
      }
      assertRoomUnder(starter, [...starter.children].filter(({ record }) => !record.stoppedBy).length, world);
    }
    const child = { family: harness.family.name, modes: harness.family.modes, outsideParent };
    const folderTrusted = trust.covers(draft.folder);
    if (worktree) assertMayCheckOut(actor, draft.folder, draft.outsideCaller, folderTrusted);
    const level = levelAtStart({ actor, starter, child, named: { policy, mode }, defaults, folderTrusted }, world);
    if (actor.kind !== "session" || actor.session === starter) return level;
    return boundByCaller(actor.session, { ...child, outsideParent: draft.outsideCaller, level }, world);
  }
}
