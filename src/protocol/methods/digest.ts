import { z } from "zod";
import { OUTCOMES } from "../outcomes.js";
import { landed, report, row, usage, verdict, weakening } from "../rows.js";
import type { Method } from "./define.js";
import { ANYONE, sessionId } from "./define.js";

const span = z.object({ kind: z.enum(["working", "waiting", "paused"]), from: z.number(), to: z.number() });

const reach = z.object({
  status: z.enum(["landed", "proposed", "on_lead", "undone", "left_out"]),
  target: z.string().describe("the last branch that it got to"),
  lead: z.string().optional().describe("the session that holds it, took it further, or left it out"),
});

const member = z.object({
  sessionId: z.string(),
  name: z.string(),
  state: z.string().describe("in words"),
  outcome: z.enum(OUTCOMES).optional().describe("the one heading that it is counted under. 0.2.0 gives none"),
  parent: z.string().nullish(),
  title: z.string().optional(),
  runner: row.shape.runner,
  ticket: row.shape.ticket,
  blockedBecause: row.shape.blockedBecause,
  holdsUp: z.number().optional().describe("how many wait on its blocked ticket, directly or through others"),
  waitsFor: z.string().optional().describe("what keeps it from beginning, in words"),
  progress: z.string().optional().describe("of its tickets, in words"),
  unprompted: z.boolean().optional().describe("it is a backlog's root that has had no turn"),
  usage: usage.nullable().describe("in the period, with its reviewers'"),
  finished: z.number().describe("turns that completed"),
  reply: z.string().describe("the start of its latest reply"),
  report: report.optional(),
  needsPerson: z
    .array(z.string())
    .optional()
    .describe("all that it has said needs the person, since the person last prompted it"),
  closingWords: z
    .array(z.string())
    .optional()
    .describe("without a report: how it ended its last task, and its fullest and latest answers to later notices"),
  changes: z.string().describe("what it has that is not landed, in words"),
  conflicts: z.array(z.string()).optional(),
  weakened: z.array(weakening).optional().describe("by the work that it has not landed"),
  keptIn: z.string().optional().describe("the worktree that still holds the work of a removed session"),
  landed: z.array(landed).describe("those of the period, and those that a lead still holds or moved in the period"),
  reach: reach.optional().describe("how far its latest land has got"),
  verdicts: z.array(verdict).optional(),
  tasks: z
    .array(z.object({ taskId: z.string(), title: z.string() }))
    .optional()
    .describe("its open suggestions"),
  spentBudget: z.string().optional().describe("the used-up budget that holds it back, in words"),
  failures: z.array(z.string()),
  pauses: z.array(z.string()),
  fellBack: z.object({ from: z.string(), to: z.string(), at: z.number() }).optional(),
  waiting: z.array(
    z.object({
      permissionId: z.string(),
      kind: z.string(),
      title: z.string(),
      detail: z.string().optional().describe("the questions or the plan"),
      sessionName: z.string().optional().describe("set if it is the member's reviewer that asks"),
    }),
  ),
  answered: z
    .array(z.object({ question: z.string(), answer: z.string(), by: z.string() }))
    .describe("by its ancestors"),
  timeline: z.array(span),
});

const digest = z.object({
  since: z.number(),
  until: z.number(),
  teams: z.array(
    z.object({
      sessionId: z.string(),
      name: z.string(),
      usage: usage.nullable().describe("in the period"),
      totalUsage: usage.nullish().describe("in its whole life, which is what its budget counts"),
      budget: z.string(),
      quota: z.array(z.string()).optional().describe("for each harness, how much of its provider's limits is used"),
      members: z.array(member),
    }),
  ),
});

export type Digest = z.infer<typeof digest>;
export type Member = z.infer<typeof member>;
export type Team = Digest["teams"][number];
export type Outcome = (typeof OUTCOMES)[number];
export type Reach = z.infer<typeof reach>;
export type Span = z.infer<typeof span>;

export const digestMethods = {
  "_acpmux/digest": {
    summary: "For each team that was active or has something open: what waits, landed and failed, and what that cost.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({
      sessionId: sessionId.optional(),
      sinceSeconds: z.number().positive().optional().describe("default: a day, or all of one session's life"),
    }),
    result: digest,
  },
} satisfies Record<string, Method>;
