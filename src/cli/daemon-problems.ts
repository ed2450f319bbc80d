import { currentGreeting } from "../client/acp-calls.js";
import type { Client } from "../client/client.js";
import { hasReason } from "../protocol/errors.js";
import { resolveHome } from "../system/home.js";
import { answerOf } from "../system/liveness.js";

const EVERY_MS = 2000;

/**
 * For as long as a command runs, tells once of each thing that holds it up, so that it never waits in silence. The
 * function that it returns is for the command's end: a disk that was short of space may since have failed to save it.
 */
export function reportDaemonProblems(
  client: Client,
  atStart: string[],
  warn: (problem: string) => void,
): () => Promise<void> {
  let known: string[] = [];
  const tell = (problems: string[]) => {
    for (const problem of problems) if (!known.includes(problem)) warn(problem);
    known = problems;
  };
  async function look(): Promise<void> {
    if (!client.isConnected) return;
    try {
      tell((await answerOf(resolveHome(), "daemon", currentGreeting(client))).problems ?? []);
    } catch (error) {
      if (hasReason(error, "daemon.unresponsive")) tell([`${error.message} This command waits for it.`]);
    }
  }
  const later = (): void => void setTimeout(() => look().then(later), EVERY_MS).unref();
  tell(atStart);
  later();
  return async () => (atStart.length > 0 ? look() : undefined);
}
