import type { ContentBlock } from "@agentclientprotocol/sdk";
import { assertMayEnrol, assertMaySend, assertReaches, callerRequired } from "../authority/actors.js";
import { assertInKnownFolder } from "../authority/folders.js";
import { assertMayDiscardWork } from "../authority/land.js";
import { givesEnvironment } from "../authority/life-cycle.js";
import { assertMayDrive } from "../authority/remote.js";
import { assertMayConfigureLaunch } from "../authority/start.js";
import type { Devices } from "../identity/devices.js";
import { existingFolder, realPath } from "../machine/folders.js";
import { assertNoLinkIn } from "../machine/globs.js";
import type { RewindPoint } from "../protocol/events.js";
import type { Endpoint } from "../protocol/hosts-and-ports.js";
import type { Environment } from "../system/home.js";
import { projectOf } from "../workspace/repository.js";
import type { Parts } from "./parts.js";
import type { Services } from "./services.js";
import type { LandOptions } from "./session/gate.js";
import type { LaunchFields } from "./session/live.js";
import type { Caller, Session } from "./session/session.js";
import { checkHarness } from "./team/harness-check.js";
import { type Claim, takeReport } from "./team/reports.js";
import { checkRunner } from "./team/runner-survey.js";
import type { StartRequest } from "./team/start-draft.js";
import { isKnown } from "./team/trust-gate.js";
import type { WaitOptions } from "./team/waits.js";
import type { Receipt, Sending } from "./turns/prompt-queue.js";

/**
 * Everything that a caller can do to sessions. The method table has said whether that kind of actor may call at all.
 * Each command then puts the particular call before `authority`, here or in the part that carries it out, before it has any effect.
 */
export function commandsOf(services: Services, parts: Parts) {
  const { devices, keys, machine, sessions, settings, trust } = services;
  const {
    agents,
    projectCommands,
    lands,
    network,
    levels,
    options,
    requests,
    starts,
    stops,
    tasks,
    trustGate,
    turns,
    waits,
    wakes,
  } = parts;

  /** Only a remote can fail this: it drives sessions in known folders, and within its allowance. */
  function assertDrives(actor: Caller, session: Session): void {
    const folder = session.record.worktree?.source ?? session.record.cwd;
    assertInKnownFolder(actor, session, folder, () => isKnown(services, folder));
    assertMayDrive(actor, session, settings.current);
  }

  return {
    start: starts.start.bind(starts),
    feedBacklog: parts.backlogs.feed.bind(parts.backlogs),
    stop: stops.stop.bind(stops),
    decide: requests.settle.bind(requests),
    setPolicy: levels.setPolicy.bind(levels),
    setMode: levels.setMode.bind(levels),
    setRules: levels.setRules.bind(levels),
    setBudget: parts.budgets.set.bind(parts.budgets),
    setLevel: levels.setLevel.bind(levels),
    listConversations: parts.conversations.list.bind(parts.conversations),
    importConversation: parts.conversations.adopt.bind(parts.conversations),
    openInTerminal: (_actor: Caller, session: Session, pid: number) => parts.conversations.open(session, pid),
    takeBack: (_actor: Caller, session: Session) => parts.conversations.takeBack(session),
    openShell: parts.shells.open.bind(parts.shells),
    shellCommand: parts.shells.command.bind(parts.shells),
    collect: parts.tidying.collect.bind(parts.tidying),
    setGrants: levels.setGrants.bind(levels),
    setOption: options.set.bind(options),
    acceptTask: tasks.accept.bind(tasks),
    wait: waits.forAnyOrAll.bind(waits),

    /** `env` is the sender's own. It is taken where the session has none, or has failed with the one that it has. */
    send(
      actor: Caller,
      session: Session,
      prompt: string | ContentBlock[],
      how: Sending & Pick<LaunchFields, "env"> = {},
    ): Receipt {
      assertDrives(actor, session);
      assertMaySend(actor, session, session.stoppedBy, settings.current);
      if (how.env && givesEnvironment(actor)) sessions.offerEnvironment(session, how.env);
      return how.now ? parts.steering.sendNow(actor, session, prompt, how) : turns.submit(actor, session, prompt, how);
    },

    holdQueued(actor: Caller, session: Session, promptId: string, held: boolean): void {
      assertDrives(actor, session);
      assertMaySend(actor, session, session.stoppedBy, settings.current);
      parts.steering.hold(session, promptId, held);
    },

    editQueued(actor: Caller, session: Session, promptId: string, prompt: string | ContentBlock[] | null): void {
      assertDrives(actor, session);
      assertMaySend(actor, session, session.stoppedBy, settings.current);
      parts.steering.edit(actor, session, promptId, prompt);
    },

    setEffort(actor: Caller, session: Session, effort: string): Promise<void> {
      assertDrives(actor, session);
      return options.setEffort(session, effort);
    },

    async remember(_actor: Caller, folder: string, { rules, hosts }: { rules: string[]; hosts: string[] }) {
      const project = projectOf(await existingFolder(machine, folder));
      await assertNoLinkIn(machine, rules, project, process.env);
      services.grants.add(project, "rules", rules);
      services.grants.add(project, "hosts", hosts);
    },

    async forget(actor: Caller, scope: string, grants: string[]): Promise<void> {
      const team = sessions.withId(scope);
      services.grants.remove(scope, grants);
      if (team) await levels.revokeInTree(actor, team, grants);
    },

    /** For a client that leaves a session. One that may not cancel it only leaves. */
    close(actor: Caller, session: Session): void {
      if (actor.kind !== "session" && actor.kind !== "unproven" && session.record.turn) turns.cancel(session);
    },

    cancel(actor: Caller, session: Session, promptId?: string): void {
      assertReaches(actor, session);
      turns.cancel(session, promptId);
    },

    remove(actor: Caller, session: Session, force = false) {
      assertDrives(actor, session);
      if (actor.kind === "session") return parts.discards.discard(actor.session, session, force);
      return stops.remove(actor, session, force);
    },

    land(actor: Caller, session: Session, options: LandOptions, timeoutMs?: number) {
      assertDrives(actor, session);
      return lands.land(actor, session, options, timeoutMs);
    },

    undo(actor: Caller, session: Session, options: Pick<LandOptions, "check">) {
      assertDrives(actor, session);
      return lands.undo(actor, session, options);
    },

    /** Each session is looked up in its turn, so that an unknown one stops only those after it. */
    landAll(actor: Caller, named: (() => Session)[], options: LandOptions) {
      const driven = named.map((find) => () => {
        assertDrives(actor, find());
        return find();
      });
      return lands.landAll(actor, driven, options);
    },

    sync(actor: Caller, session: Session) {
      assertDrives(actor, session);
      return parts.syncs.sync(actor, session);
    },

    async collectWorktrees(actor: Caller, env: Environment, force: boolean) {
      if (force) assertMayDiscardWork(actor, "acpmux worktree gc --force", settings.current);
      await parts.checks.removeIdle();
      return parts.leftovers.collect(env, force);
    },

    /** For a sandbox's gateway, whose token is its agent's or that of its setup or check. */
    reach(actor: Caller, proof: { sessionId: string; token: string }, endpoint: Required<Endpoint>, refused?: string) {
      const session = agents.proven(proof.sessionId, proof.token) ?? projectCommands.proven(proof.token);
      if (!session?.level.sandbox) throw callerRequired(actor);
      return network.reach(session, endpoint, refused);
    },

    /** For the gateway of an agent on a runner. */
    exchange(actor: Caller, proof: { sessionId: string; token: string }, isTurnOver: boolean) {
      const agent = agents.proven(proof.sessionId, proof.token)?.record.agent;
      if (!agent) throw callerRequired(actor);
      return services.runners.exchange(agent.id, isTurnOver);
    },

    rewind(actor: Caller, session: Session, to: RewindPoint) {
      assertDrives(actor, session);
      return parts.rewinds.rewind(actor, session, to);
    },

    rename(actor: Caller, session: Session, name: string): void {
      assertDrives(actor, session);
      if (name !== session.name) sessions.assertNameFree(name);
      sessions.apply(session, { type: "renamed", name });
    },

    setModel(actor: Caller, session: Session, model: string): Promise<void> {
      assertDrives(actor, session);
      return options.setModel(session, model);
    },

    /** For the session's next agent. They are kept in memory only, so an editor brings them again when it reopens. */
    setMcpServers(actor: Caller, session: Session, given: LaunchFields): void {
      assertMayConfigureLaunch(actor, given);
      const launchFields = { ...session.live.launchFields, mcpServers: given.mcpServers };
      if (given.mcpServers?.length) sessions.setLive(session, { launchFields });
    },

    /** The actor has been shown these sessions as they are now, so it is not woken for them. */
    markSeen(actor: Caller, shown: Session[]): void {
      if (actor.kind === "session") wakes.seen(actor.session, shown);
    },

    waitForTeam: (actor: Caller, targets: Session[], how: WaitOptions) => waits.forTeam(sessionOf(actor), targets, how),

    waitForNews: (actor: Caller, targets: Session[], since: number, how: WaitOptions) =>
      waits.forNews(sessionOf(actor), targets, since, how),
    suggestTask: (actor: Caller, title: string, prompt: string, callKey?: string) =>
      tasks.suggest(sessionOf(actor), title, prompt, callKey),

    report: (actor: Caller, claim: Claim) => takeReport(services, sessionOf(actor), claim),

    dismissTask: (_actor: Caller, taskId: string) => tasks.dismiss(taskId),

    /** Trusting a folder also vouches for whatever sandboxes that are gone have written there. */
    async trustFolder(_actor: Caller, written: string): Promise<void> {
      const folder = await existingFolder(machine, written);
      services.writable.trust(folder, parts.sandboxes.placesInUse());
      trustGate.trust(folder);
    },

    distrustFolder: async (_actor: Caller, folder: string) => trust.remove(await realPath(machine, folder)),

    checkHarness: (actor: Caller, request: StartRequest) => checkHarness(services, parts, actor, request),

    checkRunner: (_actor: Caller, name: string, env: Environment, unwanted: AbortSignal) =>
      checkRunner(services, name, env, unwanted),

    setSetting: settings.set.bind(settings),
    unlock: keys.unlock.bind(keys),
    revokeKeys: keys.revoke.bind(keys),
    verifyPassphrase: (passphrase: string) => keys.passphrase.verify(passphrase),
    devices: devices as Pick<Devices, "invite" | "accept" | "add" | "setFullAccess" | "remove">,

    async setPassphrase(actor: Caller, passphrase: string, endAgents: boolean): Promise<void> {
      if (endAgents && !keys.enrolled) await agents.endAll("the person set a passphrase");
      await keys.setPassphrase(passphrase, () => assertMayEnrol(actor, keys.enrolled, agents.count));
    },
  };
}

export function sessionOf(actor: Caller): Session {
  if (actor.kind !== "session") throw callerRequired(actor);
  return actor.session;
}
