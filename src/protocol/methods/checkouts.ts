import { z } from "zod";
import { changedFile, landed, weakening } from "../rows.js";
import type { Method } from "./define.js";
import { ANYONE, nothing, PROVEN, SESSION, sessionId, THIS_MACHINE } from "./define.js";
import { harnessAndModel } from "./work-fields.js";

const paths = z
  .array(z.string().regex(/^[^\0]+$/))
  .max(1000)
  .optional();

export const expectedCommit = z
  .string()
  .regex(/^[0-9a-f]{7,64}$/, "expected the commit that diff gave, or its first 7 digits or more")
  .optional()
  .describe("the `commit` of the diff that you read. Work that has changed since is refused");

const landOptions = {
  squash: z.boolean().optional(),
  check: z.boolean().optional().describe("false: do not run the check"),
  keep: z.boolean().optional().describe("keep the worktree"),
  pr: z.boolean().optional().describe("push and open a pull request, and move no branch"),
  draft: z.boolean().optional().describe("open the pull request as a draft"),
  review: z
    .union([harnessAndModel, z.literal(false)])
    .optional()
    .describe("the HARNESS[/MODEL] that must approve it first. False: land it without the review that it has"),
};

const synced = z.object({
  target: z.string(),
  commit: z.string().describe("the commit of the target that the checkout now has"),
  files: z.number().describe("how many changed in the checkout"),
  upToDate: z.boolean().optional().describe("it had that commit already"),
  committed: z.boolean().optional().describe("its uncommitted work had to be committed first"),
  warnings: z.array(z.string()).optional(),
});
export type Synced = z.infer<typeof synced>;

export const checkoutMethods = {
  "_acpmux/diff": {
    summary: "A session's committed, uncommitted and untracked work, against the base of its worktree.",
    actors: ANYONE,
    link: "relays",
    readOnly: true,
    params: z.object({
      sessionId,
      paths,
      stat: z.boolean().optional().describe("leave the patch out"),
      landed: z.boolean().optional().describe("show its latest land, as is the default once its worktree has gone"),
    }),
    result: z.object({
      base: z.string(),
      commit: z.string().optional().describe("the snapshot that it shows. A host before 0.3.0 gives none"),
      landed: z.boolean().optional().describe("it shows a land, and not work that waits"),
      inFolder: z
        .boolean()
        .optional()
        .describe("it has no worktree, so this is all that changed where it works, since it began"),
      files: z.array(changedFile),
      weakened: z.array(weakening).optional().describe("what the work does to the tests and the check"),
      patch: z.string(),
      truncated: z.boolean(),
    }),
  },
  "_acpmux/land": {
    summary:
      "Merges a session's work with the branch that it came from, checks the result, and then moves that branch.",
    actors: PROVEN,
    link: "relays",
    params: z.object({
      sessionId,
      ...landOptions,
      expect: expectedCommit,
      without: z.array(sessionId).max(1000).optional().describe("the sessions whose landed work is left out"),
    }),
    result: landed,
  },
  "_acpmux/undo": {
    summary:
      "Takes a session's latest land back with a new commit, on the branch that has it now, if the check passes.",
    actors: PROVEN,
    link: "relays",
    params: z.object({ sessionId, check: landOptions.check }),
    result: landed.describe("tells of the new commit. `files` is 0 if the work was gone already"),
  },
  "_acpmux/land_all": {
    summary: "Lands sessions in order, and checks them together where it can. The first that fails stops the rest.",
    actors: PROVEN,
    link: "stays",
    command: "acpmux land",
    params: z.object({ sessionIds: z.array(z.string()).min(1).max(1000), ...landOptions }),
    result: z.object({
      landed: z.array(landed).describe("one for each session before the first failure"),
      failure: z.object({ reason: z.string(), message: z.string() }).optional(),
    }),
  },
  "_acpmux/sync": {
    summary: "Merges a session's target into its checkout. A conflict is left there, and reported as `sync.conflict`.",
    actors: PROVEN,
    link: "relays",
    params: z.object({ sessionId }),
    result: synced,
  },
  "_acpmux/branches": {
    summary: "The branches of the caller's team, and their targets. `git fetch` in a sandbox's clone asks for these.",
    actors: SESSION,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({ branches: z.array(z.object({ branch: z.string(), commit: z.string() })) }),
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
