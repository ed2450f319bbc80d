import { z } from "zod";
import type { Method } from "./define.js";
import { NOT_AGENTS, nothing, PERSON } from "./define.js";
import { grantedHost, ruleList } from "./work-fields.js";

const remembered = z.object({
  scope: z.string().describe("a project's folder, or the id of a team's first session"),
  team: z.string().optional().describe("that session's name"),
  rules: z.array(z.string()),
  hosts: z.array(z.string()),
});

const listed = z.object({ grants: z.array(remembered) });
const folder = z.string().min(1).max(4096);

export const grantMethods = {
  "_acpmux/grants/list": {
    summary:
      "The rules and hosts that the person has remembered: all of them, or those of the project that `folder` is in.",
    actors: NOT_AGENTS,
    link: "stays",
    command: "acpmux rules",
    readOnly: true,
    params: z.object({ folder: folder.optional() }),
    result: listed,
  },
  "_acpmux/grants/add": {
    summary: "Remembers approve rules or hosts for the project that `folder` is in.",
    actors: PERSON,
    link: "stays",
    command: "acpmux rules",
    params: z.object({ folder, rules: ruleList, hosts: z.array(grantedHost).max(200).default([]) }),
    result: nothing,
  },
  "_acpmux/grants/remove": {
    summary: "Forgets rules or hosts. Running sessions lose them at once.",
    actors: NOT_AGENTS,
    link: "stays",
    relieves: true,
    command: "acpmux rules",
    params: z.object({ scope: folder, grants: z.array(z.string()).max(400) }),
    result: nothing,
  },
} satisfies Record<string, Method>;
