/** Why an agent did not start or is gone, in words for the person. */

import { stripVTControlCharacters } from "node:util";
import { AgentError } from "../../harness/acp-link.js";
import { failureOf } from "../../harness/failure.js";
import { signInAdvice } from "../../harness/families.js";
import type { Exit } from "../../keeper/wire.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import type { Session } from "../session/session.js";

export function signInFailure({ record, harnessFamily }: Session, said: string): AcpmuxError {
  return new AcpmuxError(
    "harness.auth_required",
    `${record.harness} is not signed in (${said.replace(/\.$/, "")}): ${signInAdvice(harnessFamily, record.harness)}, then try again.`,
  );
}

export function launchFailure(session: Session, error: unknown): AcpmuxError {
  if (error instanceof AcpmuxError) return error;
  const cause = messageOf(error);
  if (error instanceof AgentError && (error.needsSignIn || failureOf(cause).kind === "sign_in"))
    return signInFailure(session, cause);
  const { runner } = session.record;
  const advice = /\bEMFILE\b/.test(cause)
    ? "Too many files are open: stop some sessions, or raise `ulimit -Hn` and run `acpmux daemon stop --end-agents`."
    : runner
      ? `Check that it runs on ${runner}, where \`runners.${runner}.harnesses\` in config.json can give it another command.`
      : "Check that its command, which `acpmux harness ls` shows, runs and speaks ACP.";
  return new AcpmuxError("harness.failed", `${session.record.harness} did not start (${cause}). ${advice}`);
}

export function describeExit({ code, signal, error, stderr }: Exit): string {
  if (error) return `its program could not be started: ${error}`;
  const lines = stripVTControlCharacters(stderr)
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !/^(at |Node\.js v|Emitted 'error' event|throw er;)/.test(line));
  const telling = lines.findLast((line) => /error/i.test(line)) ?? lines.at(-1);
  const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
  return `the agent ${how}${telling ? `: ${telling.slice(0, 300)}` : ""}`;
}
