import { sees, seesEveryTeam } from "../authority/sandbox.js";
import type { SettingsStore } from "../config/user-settings.js";
import { modelIds, optionFor, valuesOf } from "../harness/offer.js";
import { existingFolder } from "../machine/folders.js";
import { copyRules } from "../protocol/levels.js";
import type { Result } from "../protocol/methods/index.js";
import { forwardSocketOf } from "../sandbox/gateway-orders.js";
import type { JournalReader } from "../store/journal.js";
import type { Environment } from "../system/home.js";
import { projectOf } from "../workspace/repository.js";
import { knownModes } from "./agent/controls.js";
import { teamBranches } from "./checkouts/team-branches.js";
import { ruleWarnings } from "./levels/rule-gaps.js";
import type { Parts } from "./parts.js";
import { completionsFor } from "./reactions/completions.js";
import { digestOf } from "./reactions/digest.js";
import type { Services } from "./services.js";
import { rowOf } from "./session/rows.js";
import type { Caller, Session } from "./session/session.js";
import { runnerRows } from "./team/runner-survey.js";
import { lastReply } from "./turns/history.js";

/** Everything that can be read of sessions. None of it changes anything, or names a session that `viewer` may not see. */
export function viewsOf(services: Services, parts: Parts, viewer?: Caller) {
  const { keeper, machine, sessions, settings, store, trust } = services;
  const { diffs, agents, options, requests, search, tasks } = parts;
  const find = (id: string) => {
    const session = sessions.withId(id);
    return session && (!viewer || sees(viewer, session)) ? session : undefined;
  };
  const row = (session: Session) => rowOf(session, settings.current, find);
  return {
    home: services.home,
    settings: settings as Pick<SettingsStore, "current" | "get" | "list">,
    catalog: services.catalog,
    journal: store.journal as JournalReader,
    devices: services.devices.list.bind(services.devices),
    isEnrolled: () => services.keys.enrolled,
    configProblem: () => services.config.problem,
    subscribe: services.events.subscribe.bind(services.events),
    afterCommit: store.committer.afterCommit.bind(store.committer),
    row,
    nameOf: (id: string) => find(id)?.name,
    ruleWarnings,
    pending: requests.pending.bind(requests),
    options: options.list.bind(options),
    tasks: tasks.list.bind(tasks),
    search: search.find.bind(search),
    provenSession: agents.proven.bind(agents),
    offer: sessions.offerOf.bind(sessions),
    trustedFolders: trust.list.bind(trust),
    lastReply: (session: Session) => lastReply(store.journal, session),
    liveAgents: () => agents.count,
    async digest(roots: Session[], period: { since: number; withRemovedTeams: boolean }) {
      await diffs.settled(roots.flatMap((root) => root.subtree()));
      await store.committer.committed().catch(() => {});
      const seesAll = !viewer || seesEveryTeam(viewer);
      return digestOf({ ...parts, journal: store.journal, row, find, seesAll }, roots, period);
    },
    isBudgeted: parts.budgets.binds.bind(parts.budgets),
    completions: (session: Session, word: string) => completionsFor(services, session, word),
    queue: (session: Session) =>
      session.record.queue.map((promptId) => ({
        promptId,
        prompt: parts.queue.peek(session, promptId).prompt,
        held: session.record.held?.includes(promptId) || undefined,
      })),
    async grants(folder: string | undefined) {
      const project = folder === undefined ? undefined : projectOf(await existingFolder(machine, folder));
      const ofItsTeams = services.grants.all().filter(({ scope }) => sessions.withId(scope)?.project === project);
      const all = project === undefined ? services.grants.all() : [services.grants.of(project), ...ofItsTeams];
      return all.map((grants) => ({ ...grants, team: sessions.withId(grants.scope)?.name }));
    },
    diff: diffs.diff.bind(diffs),
    changesSettled: diffs.settled.bind(diffs),
    targetsSettled: diffs.targets.settled.bind(diffs.targets),
    branches: (session: Session) => teamBranches(services, session),
    checkpoints: parts.rewinds.list.bind(parts.rewinds),
    worktrees: () => parts.leftovers.list(),
    forwardSocket: (session: Session) => forwardSocketOf(services.home, session.id),
    /** Rejects with the reason if there is no sandbox on this machine. */
    assertSandboxWorks: (env: Environment) => machine.sandboxes.assertWorks(env),
    runners: () => runnerRows(services),
    keeperPid: () => keeper.pid,
    problems(): string[] {
      store.committer.checkFreeSpace();
      return [...new Set([store.committer.problem, store.database.damage, keeper.problem])].flatMap(
        (problem) => problem?.message ?? [],
      );
    },

    info(session: Session): Result<"_acpmux/info"> {
      const offer = sessions.offerOf(session);
      return {
        ...row(session),
        rules: copyRules(session.level.rules),
        modes: knownModes(session, offer),
        models: modelIds(offer),
        efforts: valuesOf(optionFor(offer, "thought_level")),
        reach: parts.sandboxes.reachOf(session),
      };
    },

    /** The newest entries of one tree, or of all sessions. */
    audit(root: Session | undefined, limit: number): Result<"_acpmux/audit">["entries"] {
      const byJournalId = new Map(
        (root?.subtree() ?? sessions.all()).map((session) => [session.record.journalId, session]),
      );
      return store.journal.audit(root && [...byJournalId.keys()], limit).flatMap(({ journalId, event }) => {
        const session = byJournalId.get(journalId);
        return session ? [{ sessionId: session.id, name: session.name, event }] : [];
      });
    },
  };
}
