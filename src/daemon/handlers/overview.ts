/** The methods that span many sessions, and so the hosts' too. */

import { setMaxListeners } from "node:events";
import { capOnStart, capOnSteering } from "../../authority/relay.js";
import type { Host } from "../../hosts/host.js";
import { qualify } from "../../hosts/names.js";
import type { Parsed, Result } from "../../protocol/methods/index.js";
import { clock } from "../../system/clock.js";
import { watch } from "../watch.js";
import { type Call, type Handlers, hostsInView, ownerOf } from "./handler.js";

export type OverviewMethod =
  `_acpmux/${"sessions" | "search" | "watch" | "wait" | "pending" | "tasks" | "task_accept" | "task_dismiss"}`;

export const overviewHandlers: Handlers<OverviewMethod> = {
  async "_acpmux/sessions"(_params, call) {
    const { sessions, views } = call.hub;
    await views.targetsSettled(sessions.all());
    return {
      sessions: [...sessions.all().map(views.row), ...hostsInView(call).flatMap(({ mirror }) => mirror.rows())],
    };
  },

  async "_acpmux/search"({ query, sessionId, offset = 0, ...asked }, call) {
    const limit = offset + asked.limit;
    const { hub, connection } = call;
    const masked = connection.isAgent || asked.masked === true;
    const within = sessionId === undefined ? undefined : hub.sessions.get(sessionId);
    const elsewhere = (within ? [] : hostsInView(call)).map(async (host) => {
      const found = await host.ask("_acpmux/search", { query, limit, masked });
      return found?.hits.map((hit) => qualify(host.name, hit)) ?? [];
    });
    const lists = await Promise.all([hub.views.search(query, { within, limit, masked }), ...elsewhere]);
    // Each machine's best hit, then each one's next, so that none is crowded out.
    const ranked = lists.flatMap((hits) => hits.map((hit, rank) => ({ hit, rank })));
    return {
      hits: ranked
        .sort((first, second) => first.rank - second.rank)
        .slice(offset, limit)
        .map(({ hit }) => hit),
    };
  },

  "_acpmux/watch": ({ sessionId, deltas }, call) =>
    watch(call, sessionId === undefined ? undefined : call.hub.sessions.get(sessionId), deltas),

  "_acpmux/wait": wait,

  "_acpmux/pending"({ sessionId, tree }, call) {
    const { views, sessions } = call.hub;
    const root = sessionId === undefined ? undefined : sessions.get(sessionId);
    if (root) return { prompts: views.pending(tree ? root.subtree() : [root]) };
    const all = [...views.pending(sessions.all()), ...hostsInView(call).flatMap(({ mirror }) => mirror.requests())];
    return { prompts: all.sort((first, second) => first.askedAt - second.askedAt) };
  },

  "_acpmux/tasks": (_params, call) => ({
    tasks: [...call.hub.views.tasks(), ...hostsInView(call).flatMap(({ mirror }) => mirror.tasks)],
  }),

  async "_acpmux/task_accept"({ taskId }, call) {
    const { hub, actor } = call;
    const host = hostWithTask(call, taskId);
    if (!host) return { sessionId: (await hub.commands.acceptTask(actor, taskId)).id };
    const cap = () => capOnStart(actor, hub.views.settings.current);
    return qualify(host.name, await host.relay("_acpmux/task_accept", { taskId }, cap, false));
  },

  async "_acpmux/task_dismiss"({ taskId }, call) {
    const host = hostWithTask(call, taskId);
    if (host) await host.relay("_acpmux/task_dismiss", { taskId }, () => capOnSteering(call.actor, taskId), false);
    else call.hub.commands.dismissTask(call.actor, taskId);
    return {};
  },
};

function hostWithTask(call: Call, taskId: string): Host | undefined {
  const isIt = (task: { taskId: string }) => task.taskId === taskId;
  return call.hub.views.tasks().some(isIt)
    ? undefined
    : hostsInView(call).find(({ mirror }) => mirror.tasks.some(isIt));
}

async function wait(
  { sessionIds, all, timeoutSeconds }: Parsed<"_acpmux/wait">,
  call: Call,
): Promise<Result<"_acpmux/wait">> {
  const { hub, actor, connection } = call;
  const targets = await Promise.all(
    sessionIds.map(async (id) => {
      const host = ownerOf(call, id);
      return host ? { host, row: await host.find(id) } : { session: hub.sessions.get(id) };
    }),
  );
  const here = targets.flatMap(({ session }) => session ?? []);
  const over = new AbortController();
  const end = () => over.abort();
  const timer = timeoutSeconds === undefined ? undefined : clock.after(timeoutSeconds * 1000, end);
  connection.closed.addEventListener("abort", end);
  const { signal } = over;
  setMaxListeners(0, signal);
  const waits = targets.flatMap(({ host, row }) => (host ? host.waitFor(row.sessionId, signal) : []));
  if (here.length > 0) waits.push(hub.commands.wait(actor, here, { all, signal }));
  try {
    const timedOut = all ? (await Promise.all(waits)).includes(true) : await Promise.race(waits);
    if (!connection.closed.aborted) hub.commands.markSeen(actor, here);
    const rows = targets.map(({ host, row, session }) =>
      host ? (host.mirror.row(row.sessionId) ?? row) : hub.views.row(session),
    );
    return { timedOut, sessions: rows };
  } finally {
    end();
    timer?.cancel();
    connection.closed.removeEventListener("abort", end);
  }
}
