import type { ContentBlock } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { row } from "../rows.js";
import type { Method } from "./define.js";
import {
  ANYONE,
  environment,
  key,
  NOT_AGENTS,
  nothing,
  ofSession,
  PROVEN,
  sessionId,
  startFields,
  THIS_MACHINE,
  textOrBlocks,
} from "./define.js";

const queue = z.object({
  queue: z.array(
    z.object({ promptId: z.string(), prompt: z.array(z.custom<ContentBlock>()), held: z.boolean().optional() }),
  ),
});

const conversation = z.object({
  nativeId: z.string(),
  harness: z.string(),
  title: z.string(),
  updatedAt: z.number().nullable(),
  session: z.string().optional().describe("the session that has it"),
});

/** For someone who sits at a session: its queue, what can be typed into it, and its harness's own terminal. */
export const steeringMethods = {
  "_acpmux/queue": {
    summary: "The prompts that wait for their turn, in order.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: ofSession,
    result: queue,
  },
  "_acpmux/queue/edit": {
    summary: "Replaces a queued prompt, or with null withdraws it. It is refused once that prompt's turn has begun.",
    actors: PROVEN,
    link: "relays",
    params: z.object({ sessionId, promptId: key, prompt: textOrBlocks.nullable() }),
    result: nothing,
  },
  "_acpmux/queue/hold": {
    summary: "Keeps a queued prompt, and those behind it, from running until it is replaced, withdrawn or let go.",
    actors: NOT_AGENTS,
    link: "relays",
    params: z.object({ sessionId, promptId: key, held: z.boolean() }),
    result: nothing,
  },
  "_acpmux/complete": {
    summary:
      "The harness's commands for a word that begins with `/`, and the project's files for one that begins with `@`.",
    actors: NOT_AGENTS,
    link: "relays",
    readOnly: true,
    params: z.object({ sessionId, word: z.string().max(300) }),
    result: z.object({ completions: z.array(z.object({ word: z.string(), detail: z.string().optional() })) }),
  },
  "_acpmux/conversations": {
    summary: "A folder's earlier conversations, in one harness or in all that list theirs, the newest first.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux import",
    params: z.object({ cwd: z.string(), harness: key.optional() }),
    result: z.object({ conversations: z.array(conversation), problems: z.array(z.string()) }),
  },
  "_acpmux/import": {
    summary: "Starts a session that goes on with one of those, and reads its history into the journal.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux import",
    params: z.object({ ...startFields, harness: key, cwd: z.string(), nativeId: key }),
    result: row,
  },
  "_acpmux/terminal/open": {
    summary:
      "Ends a session's agent, and gives the command that opens its conversation in the harness's own terminal. Prompts wait until process `pid` and that command have gone.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux session open",
    params: z.object({ sessionId, pid: z.number().int().positive() }),
    result: z.object({ argv: z.array(z.string()), env: environment, cwd: z.string() }),
  },
  "_acpmux/terminal/close": {
    summary: "Takes the session back, and journals what was said there.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux session open",
    params: ofSession,
    result: z.object({ prompts: z.number() }),
  },
} satisfies Record<string, Method>;
