import type { Environment } from "./home.js";

/** Marks every process of one agent, so that it can be found again after its parents have gone. */
export const AGENT_MARKER = "ACPMUX_AGENT_ID";

/** Proofs, and the marks that harnesses leave in their shells. A harness that finds one takes itself for nested. */
const NOT_INHERITED =
  /^(ACPMUX_(PERSON_KEY|SESSION_\w+|AGENT_ID)|CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|ENV_FILE|AGENT_SDK_VERSION)|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_\w+|CHILD_SESSION|MESSAGING_\w+|EXECPATH)|CODEX_(SANDBOX\w*|THREAD_ID|SESSION_ID|CI)|INITIAL_AGENT_MODE|GEMINI_CLI|OPENCODE(_PID|_CLIENT)?|CURSOR_AGENT|AI_AGENT|AGENT)$/;

export function inheritable(env: Environment): Record<string, string> {
  const kept = Object.entries(env).filter(([name, value]) => value !== undefined && !NOT_INHERITED.test(name));
  return Object.fromEntries(kept) as Record<string, string>;
}
