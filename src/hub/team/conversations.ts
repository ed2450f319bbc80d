/** Conversations that were, or are about to be, had in a harness's own terminal. */

import { randomUUID } from "node:crypto";
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { poolText } from "../../authority/pool.js";
import { existingFolder } from "../../machine/folders.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import type { Result } from "../../protocol/methods/index.js";
import { isOccupied } from "../../protocol/states.js";
import { clock } from "../../system/clock.js";
import { AGENT_MARKER } from "../../system/environment.js";
import { Lanes } from "../../system/lanes.js";
import { log } from "../../system/log.js";
import { promptsIn } from "../../transcript/updates.js";
import type { Agents } from "../agent/agents.js";
import type { Launcher } from "../agent/launcher.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import { withTrialSession } from "./harness-check.js";
import type { StartRequest } from "./start-draft.js";
import type { Starts } from "./starts.js";
import type { Stops } from "./stops.js";

const LOOK_MS = 2000;
const markerOf = ({ id }: Session) => `terminal-${id}`;

export class Conversations {
  private readonly returning = new Map<Session, Promise<number>>();
  /** A start waits before its session exists, so imports of one conversation go in turn. */
  private readonly imports = new Lanes();

  constructor(
    private readonly services: Uses<"catalog" | "home" | "machine" | "sessions" | "settings">,
    private readonly parts: { agents: Agents; launcher: Launcher; starts: Starts; stops: Stops },
  ) {}

  recover(): void {
    for (const session of this.services.sessions.all()) if (session.blocker("terminal")) this.takeBackWhenLeft(session);
  }

  async list(actor: Caller, request: StartRequest, folder: string): Promise<Result<"_acpmux/conversations">> {
    const cwd = await existingFolder(this.services.machine, folder);
    const installed = this.services.catalog
      .list(request.launchFields?.env ?? process.env)
      .filter(({ name, path, family }) => path && name === family && LISTING_FAMILIES.includes(family));
    const result: Result<"_acpmux/conversations"> = { conversations: [], problems: [] };
    const listIn = async (harness: string) => {
      const { listed, most } = await withTrialSession(
        this.services,
        this.parts,
        actor,
        { ...request, harness },
        async ({ agent, harnessFamily }) => ({
          listed: await agent?.conversationsIn(cwd),
          most: harnessFamily.listsAtMost,
        }),
      );
      if (!listed) throw new Error("it does not list its conversations");
      if (most && listed.length >= most)
        result.problems.push(
          `${harness}: it lists only a folder's newest ${most} conversations. \`acpmux import -m ${harness} ID\` takes an older one by its whole id.`,
        );
      result.conversations.push(
        ...listed.map((each) => ({ ...each, harness, session: this.holderOf(each.nativeId)?.name })),
      );
    };
    const names = request.harness ? [request.harness] : installed.map(({ name }) => name);
    await Promise.all(
      names.map((name) => listIn(name).catch((error) => result.problems.push(`${name}: ${messageOf(error)}`))),
    );
    result.conversations.sort((first, second) => (second.updatedAt ?? 0) - (first.updatedAt ?? 0));
    return result;
  }

  adopt(actor: Caller, request: StartRequest, nativeId: string): Promise<Session> {
    return this.imports.run(nativeId, () => this.adoptIfFree(actor, request, nativeId));
  }

  private async adoptIfFree(actor: Caller, request: StartRequest, nativeId: string): Promise<Session> {
    const holder = this.holderOf(nativeId);
    if (holder)
      throw new AcpmuxError(
        "name.taken",
        `That conversation is the session ${holder.name} already. Run \`acpmux attach ${holder.name}\`.`,
      );
    if (
      request.sandbox ||
      request.on ||
      request.worktree ||
      request.base ||
      this.services.settings.current["sessions.sandbox"] === "always"
    )
      throw new AcpmuxError(
        "request.invalid",
        "A conversation is imported where it was had, so with no sandbox or worktree. Fork it into one afterwards.",
      );
    const session = await this.parts.starts.start(actor, { ...request, adopts: nativeId });
    this.record(session, this.takeReplay(session), 0);
    return session;
  }

  /** From here on its prompts wait, so that two programs never write the one conversation. */
  async open(session: Session, pid: number): Promise<Result<"_acpmux/terminal/open">> {
    const { catalog, sessions } = this.services;
    const { name, record, harnessFamily, environment } = session;
    const args = record.conversation?.prompted ? harnessFamily.terminalArgs?.(record.conversation.id) : undefined;
    if (record.on)
      throw new AcpmuxError(
        "sandbox.confined",
        `${name} runs on ${poolText(record.on)}, and a harness's terminal never uses a runner. Use \`acpmux attach ${name}\`.`,
      );
    if (session.level.sandbox)
      throw new AcpmuxError(
        "sandbox.confined",
        `${name} is sandboxed, and its harness's terminal would not be. Use \`acpmux attach ${name}\`.`,
      );
    if (!args)
      throw new AcpmuxError(
        "request.invalid",
        `${name} has no conversation that ${record.harness}'s own terminal is known to open. Send it a prompt first.`,
      );
    if (isOccupied(session.state) || session.blocker("terminal") || session.blocker("checkout"))
      throw new AcpmuxError(
        "session.busy",
        `${name} is at work, is open elsewhere, or has no folder now. Wait for it, or cancel its turn.`,
      );
    const { argv, env } = catalog.resolve(record.harness, environment);
    const close = (said: number) =>
      sessions.apply(session, { type: "gate_closed", blocker: { reason: "terminal", pid, said } });
    close(Number.MAX_SAFE_INTEGER);
    try {
      close(promptsIn(await this.read(session)).length);
      await this.parts.agents.end(session, {
        why: "it was opened in its harness's own terminal",
        outcome: "cancelled",
      });
    } catch (error) {
      sessions.apply(session, { type: "gate_opened", reason: "terminal" });
      throw error;
    }
    sessions.apply(session, {
      type: "noted",
      event: { kind: "warning", text: `Opened in ${record.harness}'s own terminal, where no level applies.` },
    });
    this.takeBackWhenLeft(session);
    return {
      argv: [...catalog.programOf(argv, harnessFamily), ...args],
      env: { ...env, [AGENT_MARKER]: markerOf(session) },
      cwd: record.cwd,
    };
  }

  /** Resolves with how many prompts were sent there. */
  takeBack(session: Session): Promise<number> {
    const said = session.blocker("terminal")?.said;
    if (said === undefined) return Promise.resolve(0);
    const readNew = async () => {
      await this.services.machine.end(markerOf(session));
      return this.record(session, await this.read(session), said);
    };
    const returning =
      this.returning.get(session) ??
      readNew().finally(() => {
        this.returning.delete(session);
        this.services.sessions.apply(session, { type: "gate_opened", reason: "terminal" });
      });
    this.returning.set(session, returning);
    return returning;
  }

  /** For a command that was killed before it could hand the session back. */
  private takeBackWhenLeft(session: Session): void {
    clock.after(LOOK_MS, async () => {
      const pid = session.blocker("terminal")?.pid;
      if (!pid || !this.services.sessions.has(session)) return;
      if ((await this.services.machine.processes(markerOf(session), [pid])).length > 0) this.takeBackWhenLeft(session);
      else await this.takeBack(session).catch((error) => log(`cannot read ${session.name}'s conversation`, error));
    });
  }

  private async read(session: Session): Promise<SessionUpdate[]> {
    await this.parts.agents.end(session, { why: "its conversation is read again", outcome: "cancelled" });
    this.services.sessions.setLive(session, { replay: [] });
    await this.parts.launcher.ensure(session).catch((error) => {
      this.takeReplay(session);
      throw error;
    });
    return this.takeReplay(session);
  }

  private takeReplay(session: Session): SessionUpdate[] {
    const { replay = [] } = session.live;
    this.services.sessions.setLive(session, { replay: undefined });
    return replay;
  }

  /** Journals the turns after the first `known`, and returns how many there were. */
  private record(session: Session, updates: SessionUpdate[], known: number): number {
    const { sessions } = this.services;
    const turns = promptsIn(updates).slice(known);
    for (const { prompt, updates: answer } of turns) {
      const promptId = randomUUID();
      sessions.apply(session, { type: "turn_started", promptId, sent: { prompt, by: "local" } });
      for (const update of answer) sessions.stream(session, update);
      sessions.apply(session, {
        type: "turn_ended",
        result: { promptId, outcome: "completed", stopReason: "end_turn" },
      });
    }
    // The agent still has only been loaded, so what it repeats is old.
    sessions.apply(session, { type: "replay_began" });
    return turns.length;
  }

  private holderOf(nativeId: string): Session | undefined {
    return this.services.sessions.all().find(({ record }) => record.conversation?.id === nativeId);
  }
}

const LISTING_FAMILIES = ["claude", "codex", "opencode"];
