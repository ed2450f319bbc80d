import { writeSync } from "node:fs";

/** One line on stderr, which is the log of a daemon or keeper that runs detached. */
export function log(message: string, error?: unknown): void {
  const detail = error instanceof Error ? `: ${error.stack}` : "";
  try {
    writeSync(2, `${new Date().toISOString()} ${message}${detail}\n`);
  } catch {
    // A full disk must not take the daemon down with its log.
  }
}
