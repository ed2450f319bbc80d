import type { LoadSessionResponse, NewSessionResponse } from "@agentclientprotocol/sdk";
import { seesHosts } from "../../authority/relay.js";
import type { HubForHandlers } from "../../hub/hub.js";
import type { LaunchFields } from "../../hub/session/live.js";
import type { Session } from "../../hub/session/session.js";
import type { acpMethods } from "../../protocol/methods/acp.js";
import type { Parsed } from "../../protocol/methods/index.js";
import { ADDED_FIELDS } from "../../protocol/support.js";
import { VERSION } from "../../protocol/version.js";
import { ownProgram } from "../../system/programs.js";
import { acpViewOf } from "../acp-view.js";
import { type Call, type Handlers, startRequest } from "./handler.js";

const LIST_PAGE = 200;

export const acpHandlers: Handlers<keyof typeof acpMethods> = {
  initialize({ _meta, clientCapabilities }, { hub, daemon, connection }) {
    connection.initialize(_meta?.acpmux, clientCapabilities);
    const actor = connection.actor.kind;
    const keyRejected = (connection.keyHash !== undefined && actor === "local") || undefined;
    return {
      protocolVersion: 1,
      agentInfo: { name: "acpmux", version: VERSION },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, embeddedContext: true },
        mcpCapabilities: { http: true },
        sessionCapabilities: { list: {}, resume: {}, close: {} },
      },
      authMethods: [],
      _meta: {
        acpmux: {
          actor,
          version: VERSION,
          supports: ADDED_FIELDS,
          enrolled: hub.views.isEnrolled(),
          keyRejected,
          configProblem: actor === "unpaired" || connection.isSandboxed ? undefined : hub.views.configProblem(),
          problems: actor === "unpaired" ? undefined : hub.views.problems(),
          program: daemon.isOnDemand && connection.transport === "socket" ? ownProgram("acpmux") : undefined,
          hostProblems: seesHosts(connection.actor) ? daemon.hosts.problems() : undefined,
        },
      },
    };
  },

  "session/new": (params, call) => start(params, call),
  "session/fork": (params, call) => start(params, call, params.sessionId),
  "session/load": (params, call) => reopen(params, call, { replay: true }),
  "session/resume": (params, call) => reopen(params, call, { replay: false }),

  "session/list"({ cwd, cursor }, { hub }) {
    const matching = hub.sessions.all().filter(({ record }) => !cwd || record.cwd === cwd);
    const from = Number(cursor ?? 0);
    const page = matching
      .sort((first, second) => second.record.updatedAt - first.record.updatedAt)
      .slice(from, from + LIST_PAGE);
    return {
      sessions: page.map(({ id, name, record }) => ({
        sessionId: id,
        title: name,
        cwd: record.cwd,
        updatedAt: new Date(record.updatedAt).toISOString(),
      })),
      nextCursor: from + LIST_PAGE < matching.length ? String(from + LIST_PAGE) : undefined,
    };
  },

  "session/prompt"({ sessionId, prompt, _meta }, { hub, actor, connection }) {
    const session = hub.sessions.get(sessionId);
    const receipt = hub.commands.send(actor, session, prompt, {
      promptId: _meta?.acpmux?.promptId,
      retry: false,
      env: connection.env,
    });
    return acpViewOf(hub, connection).streamTurn(session, receipt);
  },

  "session/cancel"({ sessionId, _meta }, { hub, actor, connection }) {
    const session = hub.sessions.get(sessionId);

    const named = _meta?.acpmux?.promptId;
    // An editor's Stop means its own prompt, which may be queued behind someone else's turn.
    const own = named === undefined ? acpViewOf(hub, connection).promptsTo(session) : [];
    for (const promptId of own.length > 0 ? own : [named]) hub.commands.cancel(actor, session, promptId);
    return {};
  },

  "session/close"({ sessionId }, { hub, actor, connection }) {
    const session = hub.sessions.get(sessionId);
    const view = acpViewOf(hub, connection);
    for (const promptId of view.promptsTo(session)) hub.commands.cancel(actor, session, promptId);
    hub.commands.close(actor, session);
    view.close(session);
    return {};
  },

  async "session/set_mode"({ sessionId, modeId }, { hub, actor }) {
    await hub.commands.setMode(actor, hub.sessions.get(sessionId), modeId);
    return {};
  },

  async "session/set_config_option"({ sessionId, configId, value }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    await hub.commands.setOption(actor, session, configId, value);
    return { configOptions: hub.views.options(session) };
  },
};

function launchFieldsOf({ mcpServers, _meta }: Parsed<"session/new">): LaunchFields {
  const { acpmux, ...meta } = _meta ?? {};
  return { env: acpmux?.env, mcpServers, meta: Object.keys(meta).length > 0 ? meta : undefined };
}

async function start(params: Parsed<"session/new">, call: Call, fork?: string): Promise<NewSessionResponse> {
  const { hub, actor, connection } = call;
  const request = startRequest(call, { ...params._meta?.acpmux, cwd: params.cwd });
  if (fork !== undefined) hub.sessions.get(fork);
  const launchFields = { ...launchFieldsOf(params), ...request.launchFields };
  const session = await hub.commands.start(actor, {
    ...request,
    launchFields,
    fork,
    idempotencyKey: params._meta?.acpmux?.idempotencyKey,
    untilUp: true,
  });
  acpViewOf(hub, connection).openNew(session, fork ? hub.views.journal.lastSeq(session.record.journalId) : 0);
  return { sessionId: session.id, ...controlsOf(hub, session) };
}

async function reopen(
  params: Parsed<"session/load">,
  call: Call,
  { replay }: { replay: boolean },
): Promise<LoadSessionResponse> {
  const { hub, actor, connection } = call;
  const session = hub.sessions.get(params.sessionId);
  hub.commands.setMcpServers(actor, session, launchFieldsOf(params));
  const afterSeq =
    params._meta?.acpmux?.afterSeq ?? (replay ? 0 : hub.views.journal.committedSeq(session.record.journalId));
  await acpViewOf(hub, connection).open(session, afterSeq);
  return controlsOf(hub, session);
}

function controlsOf(hub: HubForHandlers, session: Session): LoadSessionResponse {
  const row = hub.views.row(session);
  const availableModes = hub.views.offer(session).modes;
  const configOptions = hub.views.options(session);
  return {
    modes: row.mode && availableModes.length > 0 ? { currentModeId: row.mode, availableModes } : undefined,
    configOptions: configOptions.length > 0 ? configOptions : undefined,
    _meta: { acpmux: row },
  };
}
