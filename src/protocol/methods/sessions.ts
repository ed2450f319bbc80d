import { z } from "zod";
import type { Changes, SessionEvent } from "../events.js";
import { LIMITS } from "../limits.js";
import { answers, hit, pendingRequest, policy, row, task } from "../rows.js";
import {
  ANYONE,
  key,
  type Method,
  meta,
  NOT_AGENTS,
  name,
  nothing,
  ofSession,
  PROVEN,
  seq,
  sessionId,
  startFields,
  text,
  textOrBlocks,
} from "./define.js";
import { budget, ruleList, rules } from "./work-fields.js";

const event = z.custom<SessionEvent>();
const texts = z.array(z.string());
const tree = z.boolean().optional().describe("its descendants too");
const pageSize = z
  .number()
  .int()
  .min(1)
  .transform((size) => Math.min(size, LIMITS.pageEvents));
const receipt = z.object({
  promptId: z.string(),
  afterSeq: z.number().describe("the turn's events all come after it"),
});

export const sessionMethods = {
  "_acpmux/start": {
    summary: "Starts a session, with a first prompt if given. Returns once it is up, queued or waiting for trust.",
    actors: ANYONE,
    link: "stays",
    params: z.object({
      ...startFields,
      cwd: z.string().optional(),
      fork: sessionId.optional(),
      prompt: textOrBlocks.optional(),
      promptId: key.optional(),
      idempotencyKey: key.optional(),
    }),
    result: row,
  },
  "_acpmux/dispatch": {
    summary: "Starts a session on a brief. A repeat with the same key starts nothing new.",
    actors: ANYONE,
    link: "merges",
    params: z.object({
      ...startFields,
      brief: text,
      cwd: z.string().optional(),
      host: key.default("local").describe("a host's name, `local`, or `auto` for the least loaded that will run it"),
      idempotencyKey: key.optional(),
    }),
    result: ofSession,
  },
  "_acpmux/send": {
    summary: "Queues a prompt and returns at once. A `promptId` never runs twice.",
    actors: PROVEN,
    link: "relays",
    params: z.object({
      sessionId,
      prompt: textOrBlocks,
      promptId: key.optional(),
      now: z.boolean().optional().describe("into the running turn, or else cancel that turn and go first"),
      retry: z.boolean().optional().describe("wait out a rate limit; default: as the session was started"),
      literal: z.boolean().optional().describe("no harness reads a command or a file's name into it"),
    }),
    result: receipt.extend({ sessionId: z.string(), name: z.string() }),
  },
  "_acpmux/stop": {
    summary: "Stops a session and its subtree: turns are cancelled, queues dropped and agents ended.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: ofSession,
    result: row,
  },
  "_acpmux/sessions": {
    summary: "Every session's row, oldest first.",
    actors: ANYONE,
    link: "merges",
    readOnly: true,
    params: nothing,
    result: z.object({ sessions: z.array(row) }),
  },
  "_acpmux/info": {
    summary: "One session's row, with its rules and the modes and models that its harness offers.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: ofSession,
    result: row.extend({
      rules,
      modes: z.array(z.string()),
      models: z.array(z.string()),
      efforts: z.array(z.string()).optional(),
      reach: z
        .object({ root: z.string(), project: z.string(), ofProject: texts, hosts: texts, read: texts, env: texts })
        .optional()
        .describe(
          "what its sandbox has besides its own grants: its checkout, its project's hosts, and what config.json gives",
        ),
    }),
  },
  "_acpmux/last": {
    summary: "The text of a session's latest reply.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: ofSession,
    result: z.object({ sessionId: z.string(), text: z.string() }),
  },
  "_acpmux/events": {
    summary:
      "A page of the journal, oldest first: what follows `afterSeq`, or without it the newest page before `beforeSeq`.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({
      sessionId,
      afterSeq: seq.optional(),
      beforeSeq: z.number().int().min(0).optional(),
      limit: pageSize.optional(),
    }),
    result: z.object({ events: z.array(event), hasMore: z.boolean() }),
  },
  "_acpmux/search": {
    summary:
      "Searches prompts, replies, and tool calls with both ends of their output: the exact phrase first, then words that begin so.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({
      query: z.string().max(10_000),
      sessionId: sessionId.optional(),
      limit: pageSize.default(50),
      offset: z.number().int().min(0).max(10_000).optional(),
      masked: z.boolean().optional().describe("mask secrets, as for an agent"),
    }),
    result: z.object({ hits: z.array(hit) }),
  },
  "_acpmux/attach": {
    summary: "Sends each event after `afterSeq` (default: the newest) as an `_acpmux/event` notification.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({ sessionId, afterSeq: seq.optional() }),
    result: z.object({ sessionId: z.string(), afterSeq: z.number() }),
  },
  "_acpmux/detach": {
    summary: "Ends an attach.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: ofSession,
    result: nothing,
  },
  "_acpmux/watch": {
    summary: "Returns all rows, or one tree's, then sends what changes as `_acpmux/changes` notifications.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({
      sessionId: sessionId.optional(),
      deltas: z.boolean().optional().describe("send only the requests that came or went"),
    }),
    result: z.custom<Changes>(),
  },
  "_acpmux/wait": {
    summary: "Returns when one of the sessions, or all, has finished or waits on a request.",
    actors: ANYONE,
    link: "merges",
    readOnly: true,
    params: z.object({
      sessionIds: z.array(sessionId).min(1),
      all: z.boolean().optional(),
      timeoutSeconds: z.number().min(0).max(2_000_000).optional(),
    }),
    result: z.object({ timedOut: z.boolean(), sessions: z.array(row) }),
  },
  "_acpmux/pending": {
    summary: "The requests that wait for a decision, oldest first.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({ sessionId: sessionId.optional(), tree }),
    result: z.object({ prompts: z.array(pendingRequest) }),
  },
  "_acpmux/permission_respond": {
    summary: "Decides a request by an option or by answers. With neither, denies it.",
    actors: PROVEN,
    link: "relays",
    params: z.object({
      sessionId,
      permissionId: key,
      optionId: z.string().optional(),
      answers: answers.optional(),
      liftAncestors: z.boolean().optional().describe("with an option that lifts: widen the ancestors to match"),
      remember: z.enum(["team", "project"]).optional().describe("with an allow: also allow the like from now on"),
      rules: ruleList.unwrap().optional().describe("with `remember`: in place of the request's `suggestedRules`"),
      message: z.string().max(10_000).optional().describe("with a denial: the reason, which the agent is told"),
      answeredBy: z.unknown().optional().describe("refused: the daemon records who decided"),
      _meta: meta({}),
    }),
    result: nothing,
  },
  "_acpmux/set_policy": {
    summary: "Sets a session's own policy; null follows the default. Widening needs the person.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({ sessionId, policy: policy.nullable(), tree }),
    result: row,
  },
  "_acpmux/set_mode": {
    summary: "Sets a session's mode. Widening needs the person.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({ sessionId, mode: key, tree }),
    result: row,
  },
  "_acpmux/set_level": {
    summary:
      "Sets a policy and a mode together, all or nothing, and says what that does to each session of the tree. `tree` widens descendants only along with it.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({
      sessionId,
      policy: policy.nullish(),
      mode: key.optional(),
      tree,
      dryRun: z.boolean().optional(),
      widening: z.array(sessionId).optional().describe("refuse if it would widen any other"),
    }),
    result: z.object({
      effects: z.array(
        z.object({
          sessionId: z.string(),
          name: z.string(),
          from: z.string(),
          to: z.string(),
          widens: z.boolean(),
          outrunsParent: z.boolean(),
        }),
      ),
    }),
  },
  "_acpmux/set_effort": {
    summary: "Sets how hard a session's model thinks.",
    actors: NOT_AGENTS,
    link: "relays",
    command: "acpmux session set",
    params: z.object({ sessionId, effort: key }),
    result: row,
  },
  "_acpmux/set_model": {
    summary: "Sets a session's model.",
    actors: NOT_AGENTS,
    link: "relays",
    command: "acpmux session set",
    params: z.object({ sessionId, model: key }),
    result: row,
  },
  "_acpmux/set_budget": {
    summary:
      "Replaces the budget of a session and its descendants; null removes it. Raising or removing needs the person.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({ sessionId, budget: budget.nullable() }),
    result: row,
  },
  "_acpmux/set_rules": {
    summary: "Replaces a session's rules. Widening needs the person.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({ sessionId, rules, tree: tree.describe("its descendants get its approve rules too") }),
    result: z.object({ rules, warnings: z.array(z.string()).optional().describe("where a rule cannot bind") }),
  },
  "_acpmux/rename": {
    summary: "Gives a session another name.",
    actors: NOT_AGENTS,
    link: "relays",
    command: "acpmux session rename",
    params: z.object({ sessionId, name }),
    result: row,
  },
  "_acpmux/remove": {
    summary: "Stops a session and its subtree and deletes their journals. A worktree that holds work is kept.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    command: "acpmux session rm",
    params: z.object({ sessionId, force: z.boolean().optional().describe("delete worktrees that hold work, too") }),
    result: z.object({ removed: z.array(z.string()), kept: z.array(z.string()).describe("what was kept, and why") }),
  },
  "_acpmux/audit": {
    summary: "The newest decisions and level changes, oldest first, of one tree or of all sessions.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({ sessionId: sessionId.optional(), limit: pageSize.optional() }),
    result: z.object({ entries: z.array(z.object({ sessionId: z.string(), name: z.string(), event })) }),
  },
  "_acpmux/tasks": {
    summary: "The tasks that agents have suggested.",
    actors: ANYONE,
    link: "merges",
    readOnly: true,
    params: nothing,
    result: z.object({ tasks: z.array(task) }),
  },
  "_acpmux/task_accept": {
    summary: "Starts a suggested task as a chat of the person's own.",
    actors: ["person", "remote"],
    link: "merges",
    command: "acpmux task accept",
    params: z.object({ taskId: key }),
    result: ofSession,
  },
  "_acpmux/task_dismiss": {
    summary: "Drops a suggested task.",
    actors: NOT_AGENTS,
    link: "merges",
    command: "acpmux task dismiss",
    params: z.object({ taskId: key }),
    result: nothing,
  },
} satisfies Record<string, Method>;
