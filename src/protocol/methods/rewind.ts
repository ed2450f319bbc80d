import { z } from "zod";
import type { Method } from "./define.js";
import { NOT_AGENTS, ofSession, seq, sessionId } from "./define.js";

const checkpoint = z.object({
  turn: z.number().optional().describe("it is the end of this turn; 0 is the start"),
  beforeRewind: z.number().optional().describe("it is the state just before this rewind"),
  at: z.number(),
  prompt: z.string().describe("the start of the turn's prompt"),
  inConversation: z.boolean().describe("false for a turn that a rewind has taken back"),
  unavailable: z.string().optional().describe("why the session cannot be put back there"),
});

export const rewindMethods = {
  "_acpmux/checkpoints": {
    summary: "The points that a session can be rewound to, the oldest first.",
    actors: NOT_AGENTS,
    link: "relays",
    readOnly: true,
    command: "acpmux session rewind",
    params: ofSession,
    result: z.object({
      checkpoints: z.array(checkpoint),
      files: z.boolean().describe("false: it has no worktree of its own, so only its conversation can be rewound"),
    }),
  },
  "_acpmux/rewind": {
    summary:
      "Puts a session's conversation and worktree back to the end of a turn, or to just before an earlier rewind.",
    actors: NOT_AGENTS,
    link: "relays",
    command: "acpmux session rewind",
    params: z
      .object({
        sessionId,
        turn: seq.optional().describe("counted from 1; 0 is the start"),
        beforeRewind: seq.optional().describe("in place of `turn`: the `rewind` to undo"),
      })
      .refine(
        ({ turn, beforeRewind }) => (turn === undefined) !== (beforeRewind === undefined),
        "give either turn or beforeRewind",
      ),
    result: z.object({
      rewind: z.number().describe("this rewind's number, by which `beforeRewind` undoes it"),
      files: z.boolean().describe("whether the files were put back too"),
      warnings: z.array(z.string()),
    }),
  },
} satisfies Record<string, Method>;
