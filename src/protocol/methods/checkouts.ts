import { z } from "zod";
import { changedFile, landed } from "../rows.js";
import type { Method } from "./define.js";
import { ANYONE, nothing, PROVEN, sessionId, THIS_MACHINE } from "./define.js";

const paths = z
  .array(z.string().regex(/^[^\0]+$/))
  .max(1000)
  .optional();

export const checkoutMethods = {
  "_acpmux/diff": {
    summary: "A session's committed, uncommitted and untracked work, against the base of its worktree.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({ sessionId, paths, stat: z.boolean().optional().describe("leave the patch out") }),
    result: z.object({ base: z.string(), files: z.array(changedFile), patch: z.string(), truncated: z.boolean() }),
  },
  "_acpmux/land": {
    summary:
      "Merges a session's work with the branch that it came from, checks the result, and then moves that branch.",
    actors: PROVEN,
    link: "relays",
    params: z.object({
      sessionId,
      squash: z.boolean().optional(),
      check: z.boolean().optional().describe("false: do not run the check"),
      keep: z.boolean().optional().describe("keep the worktree"),
      pr: z.boolean().optional().describe("push and open a pull request, and move no branch"),
    }),
    result: landed,
  },
  "_acpmux/worktree/list": {
    summary: "Every worktree in the home. One whose session was removed has a null `sessionId`.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux worktree ls",
    readOnly: true,
    params: nothing,
    result: z.object({
      worktrees: z.array(
        z.object({ path: z.string(), branch: z.string(), sessionId: z.string().nullable(), bytes: z.number() }),
      ),
    }),
  },
  "_acpmux/worktree/gc": {
    summary: "Removes the worktrees that no session uses, unless they hold work that exists nowhere else.",
    actors: THIS_MACHINE,
    link: "stays",
    relieves: true,
    command: "acpmux worktree gc",
    params: z.object({ force: z.boolean().optional() }),
    result: z.object({ removed: z.array(z.string()), kept: z.array(z.string()) }),
  },
} satisfies Record<string, Method>;
