import { z } from "zod";
import { landed, usage } from "../rows.js";
import type { Method } from "./define.js";
import { ANYONE, sessionId } from "./define.js";

const span = z.object({ kind: z.enum(["working", "waiting", "paused"]), from: z.number(), to: z.number() });

const member = z.object({
  sessionId: z.string(),
  name: z.string(),
  state: z.string().describe("in words"),
  usage: usage.nullable(),
  finished: z.number().describe("turns that completed"),
  reply: z.string().describe("the start of its latest reply"),
  changes: z.string().describe("what it has that is not landed, in words"),
  landed: z.array(landed),
  failures: z.array(z.string()),
  pauses: z.array(z.string()),
  fellBack: z.object({ from: z.string(), to: z.string(), at: z.number() }).optional(),
  waiting: z.array(z.object({ permissionId: z.string(), kind: z.string(), title: z.string() })),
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
      usage: usage.nullable(),
      budget: z.string(),
      quota: z.array(z.string()).optional().describe("for each harness, how much of its provider's limits is used"),
      members: z.array(member),
    }),
  ),
});

export type Digest = z.infer<typeof digest>;
export type Member = z.infer<typeof member>;
export type Span = z.infer<typeof span>;

export const digestMethods = {
  "_acpmux/digest": {
    summary: "For each team that was active: what finished, landed, failed and waits, and what it has cost in all.",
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
