/** What a start or a preset may say of where a session works and what bounds it. */

import { z } from "zod";
import { readEndpoint, writeEndpoint } from "../hosts-and-ports.js";
import { RULE_KINDS } from "../levels.js";
import { LIMITS } from "../limits.js";
import { exactObject } from "../validate.js";

export const grantedHost = z.string().transform((written, context) => {
  const endpoint = readEndpoint(written.trim());
  if (endpoint && (endpoint.port || endpoint.host !== "127.0.0.1")) return writeEndpoint(endpoint);
  context.addIssue(`"${written.slice(0, 100)}" is no grant; write example.com, *.example.com or 127.0.0.1:5432`);
  return z.NEVER;
});

export const grantedPath = z
  .string()
  .max(4096)
  .regex(/^(\/|~\/)[^\0]*$/, "give an absolute path, or one that begins with ~/");

export const grantFields = {
  hosts: z.array(grantedHost).max(200).optional(),
  write: z.array(grantedPath).max(50).optional(),
};

const rule = z
  .string()
  .max(1000)
  .refine(
    (written) => RULE_KINDS.some((kind) => written === kind || written.startsWith(`${kind}:`)),
    `write KIND or KIND:GLOB, where KIND is one of ${RULE_KINDS.join(", ")}`,
  );
export const ruleList = z.array(rule).max(200).default([]);
export const rules = exactObject({ autoDeny: ruleList, ask: ruleList, autoApprove: ruleList });

const amount = z.number().positive().max(1e13).optional();
export const budget = exactObject({ usd: amount, tokens: amount, seconds: amount });

export const harnessAndModel = z.string().max(400).regex(/^[^/]/, "write HARNESS or HARNESS/MODEL");

export const workFields = {
  title: z.string().trim().min(1).max(LIMITS.titleChars).optional(),
  worktree: z.boolean().optional(),
  base: z
    .string()
    .max(300)
    .regex(/^[^\0]+$/)
    .optional(),
  sandbox: z.union([z.boolean(), exactObject(grantFields)]).optional(),
  on: z.array(z.string().min(1).max(100)).min(1, "name at least one runner").max(100).optional(),
  rules: rules.optional(),
  budget: budget.optional(),
  effort: z.string().min(1).max(200).optional(),
  retry: z.boolean().optional(),
  fallback: harnessAndModel.optional(),
  review: harnessAndModel.optional(),
  after: z.array(z.string().min(1).max(300)).max(LIMITS.tickets).optional(),
  land: z.boolean().optional(),
};

export type Work = z.output<z.ZodObject<typeof workFields>>;

/** Picks the work fields that are given, and drops every other field. */
export function workOf(fields: Work): Work {
  return Object.fromEntries(
    Object.entries(fields).filter(([name, value]) => name in workFields && value !== undefined),
  );
}
