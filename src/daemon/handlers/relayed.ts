/** Calls whose `sessionId` is `HOST/name`. */

import { randomUUID } from "node:crypto";
import { assertMayDiscardWork, assertMayRelayLand, assertUserMaySync } from "../../authority/land.js";
import { assertMayRelayDecision, capOnSteering } from "../../authority/relay.js";
import { assertMayRewind } from "../../authority/rewind.js";
import { NO_RULES } from "../../authority/standing.js";
import type { Host } from "../../hosts/host.js";
import { qualify } from "../../hosts/names.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { MethodName, Params, Parsed, Result } from "../../protocol/methods/index.js";
import { methods, type RelayedName } from "../../protocol/methods/index.js";
import { streamTurn } from "../acp-view.js";
import { type Deliver, readerFor, withWholeMessages } from "../follow.js";
import { watchOnHost } from "../watch.js";
import { teamsOnHost } from "./digest.js";
import type { Call } from "./handler.js";

type Relayed = Call & { host: Host };
type Handler<Name extends MethodName> = (
  params: Parsed<Name> & { sessionId: string },
  call: Relayed,
) => Promise<Result<Name>>;

/** Reading needs no cap, and can be repeated. */
function read<Name extends MethodName>(
  method: Name,
  params: Params<Name> & { sessionId: string },
  { host }: Relayed,
): Promise<Result<Name>> {
  return host.link.call(method, { ...params, sessionId: host.ownName(params.sessionId) } as Params<Name>, true);
}

function steer<Name extends MethodName>(method: Name, { repeatable }: { repeatable: boolean }): Handler<Name> {
  return async (params, { host, actor }) => {
    const cap = () => capOnSteering(actor, params.sessionId);
    const own = { ...params, sessionId: host.ownName(params.sessionId) } as Params<Name>;
    return qualify(host.name, (await host.relay(method, own, cap, repeatable)) as Result<Name> & object);
  };
}

const ONCE = { repeatable: false };
const AGAIN = { repeatable: true };

const send: Handler<"_acpmux/send"> = (params, call) =>
  steer("_acpmux/send", AGAIN)({ ...params, promptId: params.promptId ?? randomUUID() }, call);

const handlers: { [Name in RelayedName]: Handler<Name> } = {
  "_acpmux/send": send,
  "_acpmux/stop": steer("_acpmux/stop", AGAIN),
  "_acpmux/set_policy": steer("_acpmux/set_policy", AGAIN),
  "_acpmux/set_mode": steer("_acpmux/set_mode", AGAIN),
  "_acpmux/set_rules": steer("_acpmux/set_rules", AGAIN),
  "_acpmux/set_sandbox": steer("_acpmux/set_sandbox", AGAIN),
  "_acpmux/diff": (params, call) => read("_acpmux/diff", params, call),
  "_acpmux/land"(params, call) {
    assertMayRelayLand(call.actor, params.sessionId, call.hub.views.settings.current);
    return steer("_acpmux/land", AGAIN)(params, call);
  },
  "_acpmux/undo"(params, call) {
    assertMayRelayLand(call.actor, params.sessionId, call.hub.views.settings.current);
    return steer("_acpmux/undo", AGAIN)(params, call);
  },
  "_acpmux/sync"(params, call) {
    if (call.actor.kind === "local") assertUserMaySync(call.actor, params.sessionId, call.hub.views.settings.current);
    return steer("_acpmux/sync", ONCE)(params, call);
  },
  "_acpmux/set_budget": steer("_acpmux/set_budget", AGAIN),
  async "_acpmux/digest"(params, call) {
    const digest = await read("_acpmux/digest", params, call);
    return { ...digest, teams: teamsOnHost(call.host, digest) };
  },
  "_acpmux/set_level": steer("_acpmux/set_level", AGAIN),
  "_acpmux/set_effort": steer("_acpmux/set_effort", AGAIN),
  "_acpmux/queue/hold": steer("_acpmux/queue/hold", AGAIN),
  "_acpmux/queue/edit": steer("_acpmux/queue/edit", ONCE),
  "_acpmux/queue": (params, call) => read("_acpmux/queue", params, call),
  "_acpmux/complete": (params, call) => read("_acpmux/complete", params, call),
  "_acpmux/set_model": steer("_acpmux/set_model", AGAIN),
  "_acpmux/rename": steer("_acpmux/rename", ONCE),
  "session/cancel": steer("session/cancel", ONCE),
  "_acpmux/checkpoints": (params, call) => read("_acpmux/checkpoints", params, call),
  "_acpmux/rewind"(params, call) {
    assertMayRewind(call.actor, params.sessionId, call.hub.views.settings.current);
    return steer("_acpmux/rewind", ONCE)(params, call);
  },

  async "_acpmux/remove"(params, call) {
    if (params.force)
      assertMayDiscardWork(
        call.actor,
        `acpmux session rm ${params.sessionId} --force`,
        call.hub.views.settings.current,
      );
    const { removed, kept } = await steer("_acpmux/remove", ONCE)(params, call);
    return { removed: removed.map((id) => `${call.host.name}/${id}`), kept };
  },

  async "_acpmux/permission_respond"(params, call) {
    const { host, actor } = call;
    const { sessionId, name } = await host.find(params.sessionId);
    assertMayRelayDecision(actor, name, host.mirror.request(sessionId, params.permissionId), params);
    return steer("_acpmux/permission_respond", ONCE)({ ...params, sessionId }, call);
  },

  async "session/prompt"({ sessionId: named, prompt, _meta }, call) {
    const { sessionId, promptId, afterSeq } = await send(
      { sessionId: named, prompt, promptId: _meta?.acpmux?.promptId },
      call,
    );
    return streamTurn(call.connection, sessionId, promptId, (deliver) =>
      followOnHost(call, sessionId, afterSeq, deliver),
    );
  },

  async "_acpmux/info"(params, call) {
    const { host } = call;
    const last = host.state === "connected" ? undefined : host.mirror.find(params.sessionId);
    return last
      ? { ...last, rules: NO_RULES, modes: [], models: [] }
      : qualify(host.name, await read("_acpmux/info", params, call));
  },

  "_acpmux/last": async (params, call) => qualify(call.host.name, await read("_acpmux/last", params, call)),

  async "_acpmux/events"(params, call) {
    const page = await read("_acpmux/events", params, call);
    return call.connection.isAgent ? { ...page, events: withWholeMessages(page.events) } : page;
  },

  async "_acpmux/search"(params, call) {
    const masked = params.masked || call.connection.isAgent;
    const { hits } = await read("_acpmux/search", { ...params, masked }, call);
    return { hits: hits.map((hit) => qualify(call.host.name, hit)) };
  },

  async "_acpmux/audit"(params, call) {
    const { entries } = await read("_acpmux/audit", params, call);
    return { entries: entries.map((entry) => qualify(call.host.name, entry)) };
  },

  async "_acpmux/pending"({ sessionId, tree }, { host }) {
    const root = (await host.find(sessionId)).sessionId;
    const wanted = (id: string) => (tree ? host.mirror.isWithin(id, root) : id === root);
    return { prompts: host.mirror.requests().filter((prompt) => wanted(prompt.sessionId)) };
  },

  "_acpmux/watch": async ({ sessionId, deltas }, call) =>
    watchOnHost(call, call.host, (await call.host.find(sessionId)).sessionId, deltas),

  async "_acpmux/attach"(params, call) {
    const { host, connection } = call;
    const { sessionId } = await host.find(params.sessionId);
    const newest = async () => (await read("_acpmux/events", { sessionId, limit: 1 }, call)).events[0]?.seq ?? 0;
    const afterSeq = params.afterSeq ?? (await newest());
    const deliver: Deliver = (event) => connection.notify("_acpmux/event", { sessionId, event });
    connection.keep(`attach ${sessionId}`, followOnHost(call, sessionId, afterSeq, deliver));
    return { sessionId, afterSeq };
  },

  async "_acpmux/detach"({ sessionId }, { host, connection }) {
    connection.keep(`attach ${host.mirror.find(sessionId)?.sessionId ?? sessionId}`, undefined);
    return {};
  },
};

export function serveOnHost(host: Host, method: MethodName, params: unknown, call: Call): Promise<unknown> {
  if (methods[method].link === "relays") {
    const handler = handlers[method as RelayedName] as (params: unknown, call: Relayed) => Promise<unknown>;
    return handler(params, { ...call, host });
  }
  throw new AcpmuxError(
    "host.unsupported",
    `That session is on ${host.name}, and ${method.replace("_acpmux/", "")} does not cross a link. \`acpmux last\`, \`wait\`, \`send\` and \`attach\` do.`,
  );
}

function followOnHost(
  { host, connection }: Relayed,
  sessionId: string,
  afterSeq: number,
  deliver: Deliver,
): () => void {
  return host.follow(sessionId, afterSeq, readerFor(connection, deliver));
}
