import { z } from "zod";
import { LIMITS } from "../limits.js";
import { type Method, name, PROVEN, startFields } from "./define.js";

const { after: _after, land: _land, worktree: _worktree, ...rootFields } = startFields;

const fed = z.object({
  sessionId: z.string().optional().describe("the team's root. A dry run has none"),
  tickets: z.array(
    z.object({
      name: z.string(),
      title: z.string(),
      after: z.array(z.string()),
      change: z
        .enum(["add", "update", "none"])
        .optional()
        .describe("in a dry run on a team that exists: what a feed would do"),
    }),
  ),
  added: z.array(z.string()).describe("the names of the new sessions"),
  updated: z.array(z.string()),
  warnings: z.array(z.string()).describe("where the file and the team differ, and the feed does not change the team"),
});
export type Fed = z.infer<typeof fed>;

export const backlogMethods = {
  "_acpmux/backlog": {
    summary:
      "Makes a backlog's tickets sessions under the root `name`, which the other fields start if it is new. A repeat " +
      "adds new tickets, and updates those that have not begun.",
    actors: PROVEN,
    link: "stays",
    params: z.object({
      ...rootFields,
      name,
      cwd: z.string().optional(),
      text: z.string().describe("Markdown or JSON"),
      parallel: z.int().min(1).max(LIMITS.tickets).optional(),
      resume: z
        .boolean()
        .optional()
        .describe("take up the tickets that were stopped, or failed before their first turn"),
      dryRun: z.boolean().optional(),
    }),
    result: fed,
  },
} satisfies Record<string, Method>;
