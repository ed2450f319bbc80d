import { AgentError } from "../harness/acp-link.js";
import { readOffer } from "../harness/offer.js";
import type { KeeperLink } from "../keeper/link.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { EventOf } from "../protocol/events.js";
import { dig, type JsonObject, textAt } from "../protocol/json.js";
import { LIMITS } from "../protocol/limits.js";
import { RPC_CODES } from "../protocol/rpc.js";
import { VERSION } from "../protocol/version.js";
import type { Home } from "../system/home.js";
import type { Agent } from "./agent.js";
import { type AgentControls, relaunchNeed } from "./agent-controls.js";
import { launchFailure } from "./agent-failure.js";
import type { Agents } from "./agents.js";
import type { Catalog } from "./catalog.js";
import type { ConfigFile } from "./config.js";
import { existingFolder } from "./folders.js";
import { type LaunchPlan, planLaunch } from "./launch-plan.js";
import type { Levels } from "./levels.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";
import { hashSecret, newId, newSecret } from "./tokens.js";

type How = EventOf<"agent_started">["how"];

const INITIALIZE = {
  protocolVersion: 1,
  clientInfo: { name: "acpmux", version: VERSION },
  // Without this, Claude and Codex ask no questions.
  clientCapabilities: { elicitation: { form: {} } },
};

export interface LauncherParts {
  agents: Agents;
  catalog: Catalog;
  config: ConfigFile;
  controls: AgentControls;
  home: Home;
  keeper: KeeperLink;
  levels: Levels;
  sessions: Sessions;
}

/** Gives a session an agent that is in its conversation, on its model and held at its level. */
export class Launcher {
  constructor(private readonly parts: LauncherParts) {}

  ensure(session: Session): Promise<void> {
    if (session.launching) return session.launching.done;
    if (session.agent) return Promise.resolve();
    const abort = new AbortController();
    const done = this.launch(session, abort.signal).finally(() => {
      session.launching = undefined;
      this.parts.sessions.touch(session);
    });
    session.launching = { done, abort };
    this.parts.sessions.touch(session);
    return done;
  }

  private async launch(session: Session, signal: AbortSignal): Promise<void> {
    try {
      await this.hold(session, signal);
    } catch (error) {
      await this.parts.agents.end(session, { why: "its start failed", outcome: "failed" });
      throw signal.aborted ? signal.reason : launchFailure(session, error);
    }
  }

  private async hold(session: Session, signal: AbortSignal): Promise<void> {
    const { agents, controls, levels, sessions } = this.parts;
    const { record } = session;
    const changes = () => session.levelChanges + (record.unheld ? (session.parent?.levelChanges ?? 0) : 0);
    let { agent, how } = await this.open(session, signal);
    for (let round = 0; round < LIMITS.holdRounds; round++) {
      levels.holdToStarter(session);
      const changesBefore = changes();
      if (relaunchNeed(session, agent) && agent.record.launchedFor !== session.level.mode) {
        await agents.end(session, { why: "its level changed as it started", outcome: "cancelled" });
        ({ agent, how } = await this.open(session, signal));
      }
      await controls.setMode(session, agent);
      signal.throwIfAborted();
      if (session.agent !== agent) throw new Error("the agent exited");
      if (changes() !== changesBefore) continue;
      Object.assign(agent.record, { ready: true, inMode: true });
      record.unheld = undefined;
      sessions.log(session, { kind: "agent_started", how });
      sessions.save(session);
      return;
    }
    throw new AcpmuxError(
      "start.starter_changing",
      `${session.parent?.name ?? session.name}'s level kept changing while ${session.name} started, so it was closed. ` +
        "Start it again once that has settled.",
    );
  }

  private async open(session: Session, signal: AbortSignal): Promise<{ agent: Agent; how: How }> {
    const { agents, catalog, config, controls, home, keeper, levels, sessions } = this.parts;
    const { record } = session;
    await session.ending;
    await keeper.ready();
    signal.throwIfAborted();
    levels.holdToStarter(session);
    const harness = catalog.resolve(record.harness, session.environment);
    if (harness.family.name !== record.family) {
      throw new AcpmuxError(
        "config.invalid",
        `${session.name} was started in the ${record.family} family, but config.json now puts ${record.harness} in ` +
          `${harness.family.name}. Restore that, or start a new session.`,
      );
    }
    const id = newId("agent-");
    const token = newSecret();
    const { argv, env, open } = planLaunch(session, harness, home, id, token);
    const agent = agents.spawn(
      session,
      { id, tokenHash: hashSecret(token), ready: false, inMode: false, launchedFor: session.level.mode },
      { argv, env, cwd: existingFolder(record.cwd) },
    );
    const greeting = await agent.link.call("initialize", INITIALIZE, config.timeoutMs("startSeconds"));
    agent.about.version = textAt(greeting, "agentInfo", "version");
    agent.about.reportsSignIn = dig(greeting, "agentCapabilities", "_meta", "authStatus") !== undefined;
    const how = await this.openConversation(session, agent, open, dig(greeting, "agentCapabilities"));
    sessions.saveOffer(session, agent.offer);
    if (record.level.mode === null && agent.reportedMode) record.level = { ...record.level, mode: agent.reportedMode };
    if (record.model) await controls.setModel(session, agent, record.model);
    for (const [option, value] of Object.entries(record.options)) {
      // An option may have gone with an upgrade or another model, which is no reason to strand the session.
      await controls.setOption(session, agent, option, value).catch(() => {});
    }
    return { agent, how };
  }

  /** Resume, else load, else a new conversation whose first prompt will carry the transcript. */
  private async openConversation(session: Session, agent: Agent, open: LaunchPlan["open"], can: unknown): Promise<How> {
    const { record } = session;
    const own = record.conversation?.prompted ? record.conversation.id : undefined;
    const ways: [How, string | null | undefined, unknown][] = [
      ["resume", own, dig(can, "sessionCapabilities", "resume")],
      ["load", own, dig(can, "loadSession")],
      ["fork", record.lastTurn ? undefined : record.forkOf?.conversationId, dig(can, "sessionCapabilities", "fork")],
    ];
    for (const [how, sessionId, offered] of ways) {
      if (!sessionId || !offered) continue;
      try {
        agent.record.replaying = true;
        const given = await this.request(agent, `session/${how}`, { ...open, sessionId });
        const id = how === "fork" ? given : sessionId;
        if (!id) continue;
        record.conversation = { id, prompted: true };
        return how;
      } catch (error) {
        const refused =
          error instanceof AgentError && error.code !== undefined && error.code !== RPC_CODES.authRequired;
        if (!refused) throw error;
      }
    }
    agent.record.replaying = undefined;
    const id = await this.request(agent, "session/new", open);
    if (!id) throw new Error("it answered session/new without a sessionId");
    record.conversation = { id, prompted: false };
    return record.forkOf || record.lastTurn?.startSeq ? "transcript" : "new";
  }

  private async request(agent: Agent, method: string, params: JsonObject): Promise<string | undefined> {
    const result = await agent.link.call(method, params, this.parts.config.timeoutMs("startSeconds"), (opened) => {
      agent.offer = readOffer(opened);
      agent.takeOptions(opened);
      agent.reportedMode = textAt(opened, "modes", "currentModeId") ?? agent.reportedMode;
    });
    return textAt(result, "sessionId");
  }
}
