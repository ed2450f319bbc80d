import type { Environment } from "./home.js";

/** Marks every process of one agent, so that it can be found again after its parents have gone. */
export const AGENT_MARKER = "ACPMUX_AGENT_ID";

/** What proves a process to be the person or a session. */
const PROOFS = ["ACPMUX_PERSON_KEY", "ACPMUX_SESSION_*", AGENT_MARKER];

/** An environment that is safe to hand on: without acpmux's proofs, and without the variables in `more`. */
export function inheritable(env: Environment, more: readonly string[] = []): Record<string, string> {
  const dropped = [...PROOFS, ...more];
  const kept = Object.entries(env).filter(([name, value]) => value !== undefined && !isListed(name, dropped));
  return Object.fromEntries(kept) as Record<string, string>;
}

/** In a list of variables, a name that ends in `*` stands for all that begin so. */
export function isListed(name: string, list: readonly string[]): boolean {
  return list.some((entry) => (entry.endsWith("*") ? name.startsWith(entry.slice(0, -1)) : name === entry));
}
