import type { Client } from "../client/client.js";
import { hasReason } from "../protocol/errors.js";
import { resolveHome } from "../system/home.js";
import { answerOf, daemonPid } from "../system/liveness.js";

const EVERY_MS = 2000;

/** For as long as a command runs, tells once of each thing that holds it up, so that it never waits in silence. */
export function keepVigil(client: Client, atStart: string[], warn: (problem: string) => void): void {
  let known: string[] = [];

  const tell = (problems: string[]) => {
    for (const problem of problems) if (!known.includes(problem)) warn(problem);
    known = problems;
  };
  const look = async () => {
    if (!client.isConnected) return void later();
    const greeted = client.call("initialize", {});
    await answerOf("daemon", () => daemonPid(resolveHome()), greeted).catch((error) => {
      if (hasReason(error, "daemon.unresponsive")) tell([`${error.message} This command waits for it.`]);
    });
    tell((await greeted.catch(() => undefined))?._meta.acpmux.problems ?? []);
    later();
  };
  const later = () => setTimeout(look, EVERY_MS).unref();
  tell(atStart);
  later();
}
