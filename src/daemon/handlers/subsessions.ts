import { assertMayConfigureLaunch } from "../../authority/start.js";
import { sessionOf } from "../../hub/commands.js";
import { maskSecrets } from "../../hub/secrets.js";
import type { Session } from "../../hub/session/session.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { subsessionMethods } from "../../protocol/methods/subsessions.js";
import type { Row } from "../../protocol/rows.js";
import { within } from "../../system/clock.js";
import { type Call, type Handlers, namesAnAuthor, startRequest } from "./handler.js";
import { endOf, lineOfPlan, newsOf } from "./news.js";
import { changing, sessionHandlers } from "./sessions.js";

export const subsessionHandlers: Handlers<keyof typeof subsessionMethods> = {
  async "_acpmux/subsession/start"(params, call) {
    const { hub, actor, callKey } = call;
    assertMayConfigureLaunch(actor, { env: params.env, mcpServers: params.mcpServers, meta: params._meta });
    const { prompt, name, harness, model, cwd, policy, mode, wake = true } = params;
    const { worktree, base, sandbox, on, budget, effort, fallback, title, review, after, land } = params;
    const work = { worktree, base, sandbox, on, budget, effort, fallback, title, review, after, land };
    const request = startRequest(call, { name, harness, model, cwd, policy, mode, wake, ...work });
    return hub.views.row(await hub.commands.start(actor, { ...request, prompt, idempotencyKey: callKey }));
  },

  async "_acpmux/subsession/list"(_params, call) {
    const descendants = () => sessionOf(call.actor).subtree().slice(1);
    await call.hub.views.targetsSettled(descendants());
    const listed = descendants().filter(({ isReviewer, parent }) => !(isReviewer && parent?.record.ticket));
    return { sessions: show(call, listed).map((row) => (row.ticket ? (lineOfPlan(call.hub, row) as Row) : row)) };
  },

  async "_acpmux/subsession/get"({ sessionId }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    await hub.views.targetsSettled([session]);
    hub.commands.markSeen(actor, [session]);
    return { ...hub.views.row(session), lastReply: endOf(hub.views.lastReply(session), LIMITS.replyChars) };
  },

  async "_acpmux/subsession/wait"({ sessionIds = [], since, ...options }, call) {
    const { hub, connection } = call;
    const caller = sessionOf(call.actor);
    const named = sessionIds.map((id) => hub.sessions.get(id));
    const targets =
      named.length > 0 ? named : [...caller.children].filter((child) => !child.personStarted && !child.isReviewer);
    const signal = call.cancelled ?? connection.closed;
    if (since !== undefined) {
      const timedOut = await hub.commands.waitForNews(call.actor, targets, since, { ...options, signal });
      await hub.views.changesSettled(targets);
      const fresh = signal.aborted ? [] : targets.filter(({ record }) => (record.newsAt ?? 0) > since);
      hub.commands.markSeen(call.actor, fresh);
      // The newest that is shown, and no later: a wait on other sessions then misses as little as can be.
      const cursor = Math.max(since, ...fresh.map(({ record }) => record.newsAt ?? 0));
      return { cursor, timedOut, sessions: fresh.map((session) => newsOf(hub, session) as Row) };
    }
    const timedOut = await hub.commands.waitForTeam(call.actor, targets, { ...options, signal });
    return { timedOut, sessions: signal.aborted ? [] : show(call, targets) };
  },

  "_acpmux/subsession/send": changing((session, { text, now }, { hub, actor, callKey }) =>
    hub.commands.send(actor, session, text, { promptId: callKey, now }),
  ),

  async "_acpmux/subsession/changes"({ sessionId, paths }, { hub }) {
    const session = hub.sessions.get(sessionId);
    const { files, commit, weakened, patch, truncated } = await hub.views.diff(session, { paths, withPatch: true });
    await hub.views.changesSettled([session]);
    const masked = maskSecrets(patch.slice(0, 2 * LIMITS.toolPatchChars));
    const isCut = truncated || patch.length > LIMITS.toolPatchChars || files.length > LIMITS.toolFiles;
    const { conflicts } = hub.views.row(session);
    return {
      files: files.slice(0, LIMITS.toolFiles),
      commit,
      weakened,
      patch: masked.slice(0, LIMITS.toolPatchChars),
      truncated: isCut,
      conflicts,
    };
  },

  async "_acpmux/subsession/land"({ sessionId, squash, expect }, { hub, actor }) {
    const landed = await hub.commands.land(
      actor,
      hub.sessions.get(sessionId),
      { squash, expect },
      LIMITS.toolWaitSeconds * 1000,
    );
    return (
      landed ?? {
        underWay: sessionOf(actor).waitingOn ? "It waits for the user's permission." : "Its check is still running.",
      }
    );
  },

  async "_acpmux/subsession/stop"({ sessionId, discard }, call) {
    if (!discard) return sessionHandlers["_acpmux/stop"]({ sessionId }, call);
    const { hub, actor } = call;
    const session = hub.sessions.get(sessionId);
    const removing = hub.commands.remove(actor, session, true);
    const removal = await within(LIMITS.toolWaitSeconds * 1000, removing);
    if (removal) return { ...hub.views.row(session), worktree: undefined, changes: undefined, ...removal };
    const why = sessionOf(actor).waitingOn ? "waits for the user's permission" : "is still under way";
    throw new AcpmuxError("timeout", `Discarding ${session.name} ${why}. It goes on without you.`);
  },

  "_acpmux/subsession/answer": changing(async (session, params, { hub, actor, callKey }) => {
    const { permissionId, answers } = params;
    await hub.commands.decide(actor, session, { permissionId, answers, claimsAuthor: namesAnAuthor(params), callKey });
  }),

  async "_acpmux/subsession/report"(report, { hub, actor }) {
    await hub.commands.report(actor, report);
    return { status: report.status };
  },

  "_acpmux/subsession/suggest": ({ title, prompt }, call) => ({
    taskId: call.hub.commands.suggestTask(call.actor, title, prompt, call.callKey),
  }),
};

/** Rows for the caller, who is then not woken for what they say. */
function show(call: Call, sessions: Session[]): Row[] {
  call.hub.commands.markSeen(call.actor, sessions);
  return sessions.map((session) => call.hub.views.row(session));
}
