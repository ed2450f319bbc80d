import type * as acp from "@agentclientprotocol/sdk";
import { z } from "zod";
import type { ActorKind } from "../events.js";
import type { Support } from "../support.js";
import {
  ANYONE,
  blocks,
  environment,
  key,
  type Method,
  mcpServers,
  meta,
  nothing,
  ofSession,
  PROVEN,
  seq,
  sessionId,
  startFields,
  THIS_MACHINE,
} from "./define.js";

export interface Greeting {
  actor: ActorKind;
  version: string;
  /** The fields that the daemon knows beyond those of 0.1.0. */
  supports?: Support;
  enrolled: boolean;
  /** A person key was shown, and it is wrong or has expired. */
  keyRejected?: boolean;
  /** Why the daemon is running on an earlier config.json. */
  configProblem?: string;
  /** What is wrong with the daemon's disk, its database or its keeper. */
  problems?: string[];
  /** The program of a daemon that was started on demand. A command of another version at that path replaces it. */
  program?: string;
  /** Why each host that is out of reach is so. */
  hostProblems?: string[];
}

const proof = {
  callerSession: z.object({ sessionId: z.string().optional(), token: z.string().optional() }).optional(),
  personKey: z.string().max(4096).optional(),
  version: key.optional().describe("a link's own version; one that gives none is sent only what 0.1.0 can read"),
  clientId: key.optional().describe("a secret of the client's own, by which it stays the opener over a restart"),
  env: environment.optional().describe("the environment for the agents that this connection starts"),
};
export type Proof = z.infer<z.ZodObject<typeof proof>>;

const startMeta = meta({ ...startFields, idempotencyKey: key.optional() });

const reopen = z.object({
  sessionId,
  cwd: z.string().optional(),
  mcpServers: mcpServers.optional(),
  _meta: meta({ env: environment.optional(), afterSeq: seq.optional().describe("replay only what follows it") }),
});

/** The daemon is itself an ACP v1 agent. */
export const acpMethods = {
  initialize: {
    summary: "Fixes the connection's actor. Without a proof it is local on the socket, and unpaired elsewhere.",
    actors: [...ANYONE, "unpaired"],
    link: "stays",
    readOnly: true,
    params: z.object({
      protocolVersion: z.number().optional(),
      clientCapabilities: z.custom<acp.ClientCapabilities>().optional(),
      _meta: meta(proof),
    }),
    result: z.custom<acp.InitializeResponse & { _meta: { acpmux: Greeting } }>(),
  },
  "session/new": {
    summary: "Starts a session, and returns once its agent is ready.",
    actors: ANYONE,
    link: "stays",
    params: z.object({ cwd: z.string().optional(), mcpServers: mcpServers.optional(), _meta: startMeta }),
    result: z.custom<acp.NewSessionResponse>(),
  },
  "session/fork": {
    summary: "Starts a session that carries on from another's conversation.",
    actors: PROVEN,
    link: "stays",
    params: reopen.extend({ _meta: startMeta }),
    result: z.custom<acp.NewSessionResponse>(),
  },
  "session/load": {
    summary: "Replays a session's conversation as updates, then follows it.",
    actors: ANYONE,
    link: "stays",
    params: reopen,
    result: z.custom<acp.LoadSessionResponse>(),
  },
  "session/resume": {
    summary: "Follows a session without replaying it.",
    actors: ANYONE,
    link: "stays",
    params: reopen,
    result: z.custom<acp.ResumeSessionResponse>(),
  },
  "session/list": {
    summary: "Lists sessions, the most recently active first.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: z.object({ cwd: z.string().nullish(), cursor: z.string().regex(/^\d+$/).nullish() }),
    result: z.custom<acp.ListSessionsResponse>(),
  },
  "session/prompt": {
    summary: "Queues a prompt, streams its turn, and returns when the turn ends. A `promptId` never runs twice.",
    actors: PROVEN,
    link: "relays",
    params: z.object({ sessionId, prompt: blocks, _meta: meta({ promptId: key.optional() }) }),
    result: z.custom<acp.PromptResponse>(),
  },
  "session/cancel": {
    summary:
      "Cancels the prompt that `promptId` names, else this connection's open `session/prompt`s, else the running turn. Other queued prompts still run.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({ sessionId, _meta: meta({ promptId: key.optional() }) }),
    result: nothing,
  },
  "session/close": {
    summary:
      "Cancels the running turn and this connection's queued prompts, and stops following. The session lives on.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: ofSession,
    result: nothing,
  },
  "session/set_mode": {
    summary: "Sets a session's mode. Widening needs the person.",
    actors: PROVEN,
    link: "stays",
    relieves: true,
    params: z.object({ sessionId, modeId: key }),
    result: nothing,
  },
  "session/set_config_option": {
    summary: "Sets one of the harness's options, such as its model.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux session set",
    params: z.object({ sessionId, configId: key, value: z.union([z.string(), z.boolean()]) }),
    result: z.custom<acp.SetSessionConfigOptionResponse>(),
  },
} satisfies Record<string, Method>;
