import { levelWithoutAskingMode } from "../../authority/start.js";
import type { AcpAgent, Opening } from "../../harness/acp-agent.js";
import { olderThanPin } from "../../harness/families.js";
import { hashSecret, newId, newSecret } from "../../identity/tokens.js";
import { JobLost } from "../../machine/far-job.js";
import type { Machine } from "../../machine/machine.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { EventOf } from "../../protocol/events.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Uses } from "../services.js";
import type { SessionChange } from "../session/changes.js";
import type { Session } from "../session/session.js";
import { type Agents, processesGone } from "./agents.js";
import { ModeUnknown, putAtEffort, putInMode, putOnModel, relaunchNeed } from "./controls.js";
import { launchFailure } from "./failures.js";
import { planLaunch } from "./launch-plan.js";
import type { Metering } from "./metering.js";
import type { Placement } from "./placement.js";
import type { Sandboxes } from "./sandboxes.js";

type How = EventOf<"agent_started">["how"];

/** Gives a session an agent that is in its conversation, on its model and in its mode. */
export class Launcher {
  private prepareJob: (session: Session) => Promise<void> = async () => {};

  constructor(
    private readonly services: Uses<"catalog" | "events" | "holds" | "machine" | "runners" | "sessions" | "settings">,
    private readonly agents: Agents,
    private readonly parts: { metering: Metering; placement: Placement; sandboxes: Sandboxes },
  ) {}

  /** `prepare` is called whenever a session with runners has a new place, before its agent starts there. */
  inEachJob(prepare: (session: Session) => Promise<void>): void {
    this.prepareJob = prepare;
  }

  /** Resolves once the session has an agent that is ready. */
  ensure(session: Session): Promise<void> {
    const { agentState } = session;
    if (agentState.phase === "launching") return agentState.done;
    if (session.agent) return Promise.resolve();
    const abort = new AbortController();
    const gone = processesGone(session);
    const done = Promise.resolve(gone).then(() => this.launch(session, abort.signal));
    this.services.sessions.setAgentState(session, { phase: "launching", gone, done, abort });
    return done;
  }

  private async launch(session: Session, signal: AbortSignal): Promise<void> {
    const { sessions, events } = this.services;
    const attempt = async () => {
      let lost: JobLost | undefined;
      const unsubscribe = events.subscribe("a launch", {
        agent_gone: (gone) => {
          if (gone.session === session) lost = gone.ending.lost;
        },
      });
      try {
        await this.bringToLevel(session, signal);
      } catch (error) {
        // The gateway's exit says best why a job was lost, and comes by itself.
        if (error instanceof JobLost) await sessions.until(() => !session.record.agent, signal);
        await this.agents.end(session, { why: "its start failed", outcome: "failed" });
        throw lost ?? error;
      } finally {
        unsubscribe();
      }
    };
    try {
      const isWanted = () => !signal.aborted;
      await this.agents.despiteFaults(() => this.parts.placement.despiteLosses(session, attempt, isWanted), isWanted);
    } catch (cause) {
      const error = launchFailure(session, signal.aborted ? signal.reason : cause);
      sessions.setAgentState(session, { phase: "none" });
      events.emit("launch_failed", { session, error });
      throw error;
    }
  }

  /** The level may change while the agent starts, so it is set again until one round passes without a change. */
  private async bringToLevel(session: Session, signal: AbortSignal): Promise<void> {
    const { holds, sessions, events } = this.services;
    const levels = () => [session.level, session.record.needsParentCheck && session.parent?.level];
    let { agent, how } = await this.open(session, signal);
    for (let round = 0; round < LIMITS.holdRounds; round++) {
      holds.beforeLaunch(session);
      const before = levels();
      if (relaunchNeed(session, agent) && session.record.agent?.launchedFor !== session.level.mode) {
        await this.agents.end(session, { why: "its level changed as it started", outcome: "cancelled" });
        ({ agent, how } = await this.open(session, signal));
      }
      await putInMode(session, agent).catch((error) => this.runInOwnMode(session, error));
      signal.throwIfAborted();
      if (session.agent !== agent) throw new Error("the agent exited");
      if (levels().some((level, index) => level !== before[index])) continue;
      sessions.keepOffer(session);
      sessions.apply(session, { type: "agent_ready", how });
      sessions.setAgentState(session, { phase: "ready", agent });
      events.emit("agent_ready", { session });
      return;
    }
    throw new AcpmuxError(
      "start.starter_changing",
      `${session.parent?.name ?? session.name}'s level kept changing while ${session.name} started, so it was closed. ` +
        "Start it again once that has settled.",
    );
  }

  /** For an agent that turns out to have no mode that is known to ask. Throws the error if it may not run without. */
  private runInOwnMode(session: Session, error: unknown): void {
    const level = error instanceof ModeUnknown && levelWithoutAskingMode(session, this.services.settings.current);
    if (!level) throw error;
    const why = "its harness did not confirm an asking mode";
    this.services.sessions.apply(session, { type: "level_set", level, kind: "changed", why, who: { by: "harness" } });
  }

  /** Undefined if what it was planned for has changed meanwhile. */
  private async spawn(session: Session, id: string, machine: Machine, signal: AbortSignal) {
    const { holds } = this.services;
    const token = newSecret();
    holds.beforeLaunch(session);
    const { level, mustAskForReads } = session;
    const { metering } = this.parts;
    const wantedMeter = metering.wants(session);
    const { opening, meter, ...command } = await planLaunch(this.services, this.parts, session, { id, token, machine });
    await this.agents.ready();
    signal.throwIfAborted();
    holds.beforeLaunch(session);
    // The plan was made for one level, and no process starts at another.
    if (session.level !== level || session.mustAskForReads !== mustAskForReads) return undefined;
    if (!metering.isCurrent(meter)) return undefined;
    const agent = this.agents.spawn(
      session,
      {
        id,
        tokenHash: hashSecret(token),
        ready: false,
        inMode: false,
        launchedFor: session.level.mode,
        meter: meter && { id: meter.meter.id },
        wantedMeter,
        asksForReads: session.mustAskForReads || undefined,
        writes: session.level.sandbox && [...session.level.sandbox.write],
      },
      command,
    );
    metering.open(session, meter);
    return { agent, opening, meter };
  }

  private async open(session: Session, signal: AbortSignal): Promise<{ agent: AcpAgent; how: How }> {
    const { machine, runners, sessions } = this.services;
    const { placement } = this.parts;
    const job = await placement.seat(session, signal);
    if (session.level.sandbox && !job) await machine.sandboxes.assertWorks(session.environment);
    const id = newId("agent-");
    const spawned = await this.spawn(session, id, job ?? machine, signal).finally(() => {
      if (session.record.agent?.id !== id) runners.forget(id);
    });
    if (!spawned) return this.open(session, signal);
    const { agent, opening, meter } = spawned;
    if (job) await placement.whileQueued(session, job, () => job.started());
    await job?.seeded();
    if (session.record.on) await this.prepareJob(session);
    await agent.greet();
    const outdated = olderThanPin(session.harnessFamily, agent.about.version);
    sessions.apply(session, { type: "greeted", outdated, steers: agent.about.steers });
    const how = await this.openConversation(session, agent, opening);
    // An older adapter takes no title, which costs one uncounted request and is no reason to fail the launch.
    if (meter?.traffic.needsTitle && !session.record.conversation?.prompted)
      await agent.setTitle(session.name).catch(() => {});
    if (session.level.mode === null && agent.reportedMode)
      sessions.apply(session, { type: "mode_learned", mode: agent.reportedMode });
    if (session.harnessFamily.listsCommandsLate) await agent.commandsListed();
    const { model, effort, options, needsParentCheck } = session.record;
    if (model) await putOnModel(session, agent, model);
    // Only a new session is refused for it: a later model may simply lack that effort.
    if (effort) await putAtEffort(session, agent, effort).catch((error) => needsParentCheck && Promise.reject(error));
    // An option may have gone with an upgrade or another model, which is no reason to fail the launch.
    for (const [option, value] of Object.entries(options)) await agent.setOption(option, value).catch(() => {});
    return { agent, how };
  }

  /** Resume, else load, else a new conversation whose first prompt will carry the transcript. */
  private async openConversation(session: Session, agent: AcpAgent, opening: Opening): Promise<How> {
    const apply = (change: SessionChange) => this.services.sessions.apply(session, change);
    const { conversation, forkOf, lastTurn } = session.record;
    const own = conversation?.prompted ? conversation.id : undefined;
    const ways = {
      resume: session.live.replay ? undefined : own,
      load: own,
      fork: lastTurn ? undefined : forkOf?.conversationId,
    };
    for (const how of ["resume", "load", "fork"] as const) {
      const earlier = ways[how];
      if (!earlier) continue;
      apply({ type: "replay_began" });
      const id = await agent.reopen(how, earlier, opening);
      if (!id) continue;
      apply({ type: "conversation_opened", id, prompted: true });
      return how;
    }
    if (session.live.replay)
      throw new AcpmuxError(
        "harness.failed",
        `${session.record.harness} could not load the conversation ${own}. Check its id and its folder.`,
      );
    apply({ type: "replay_ended" });
    apply({ type: "conversation_opened", id: await agent.open(opening), prompted: false });
    return forkOf || lastTurn?.startSeq ? "transcript" : "new";
  }
}
