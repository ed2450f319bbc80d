import { RANKS } from "../protocol/levels.js";
import type { Ask } from "./ask.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { cursor } from "./cursor.js";
import { ELICITATION, readForm } from "./elicitation.js";
import type { AgentRequest, Family } from "./family.js";
import { gemini } from "./gemini.js";
import { grok } from "./grok.js";
import { opencode } from "./opencode.js";
import { REQUEST_PERMISSION, readPermission } from "./permission.js";

/** In the order in which one is picked when config.json names no default. */
export const BUILT_IN_FAMILIES: readonly Family[] = [claude, codex, gemini, opencode, grok, cursor];

/** What a request asks of the person. Undefined for a method that acpmux does not serve. */
export function readRequest(family: Family, request: AgentRequest): Ask | undefined {
  const own = family.read?.(request);
  if (own) return own;
  if (request.method === ELICITATION) return readForm(request.params);
  if (request.method !== REQUEST_PERMISSION) {
    // Another family's own method. The person can still decide it, but who wrote it is not known.
    const foreign = grok.read?.(request) ?? cursor.read?.(request);
    return foreign && { ...foreign, answerability: "never" };
  }
  // Many agents name an option after the mode that it switches to.
  const isMode = (id: string) => RANKS.some((rank) => family.modes[rank].includes(id));
  return readPermission(request, {
    switchesTo: ({ optionId, kind }) => (kind.startsWith("allow") && isMode(optionId) ? optionId : undefined),
  });
}

/** The version, if it is older than the one that acpmux is tested with. */
export function olderThanPin(family: Family, version: string | undefined): string | undefined {
  const pinned = family.package?.split("@").at(-1);
  const isOlder =
    pinned && version && /^[\d.]{1,20}$/.test(version) && version.localeCompare(pinned, "en", { numeric: true }) < 0;
  return isOlder ? version : undefined;
}

/** How to sign in, as the end of a sentence. */
export function signInAdvice({ signIn }: Family, harness: string): string {
  if (!signIn) return "sign in with its own command";
  return `run \`acpmux harness login ${harness}\`${signIn.variable ? `, or set ${signIn.variable}` : ""}`;
}
