import { AcpmuxError } from "../protocol/errors.js";
import type { Prompts } from "./prompts.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";
import type { TrustedFolders } from "./trust.js";
import type { Turns } from "./turns.js";

/** Lets the starts that wait on a trust card go on, or fails them. */
export class TrustGate {
  constructor(
    private readonly folders: TrustedFolders,
    private readonly prompts: Prompts,
    private readonly sessions: Sessions,
    private readonly turns: Turns,
  ) {
    prompts.on("closed", (session, { ask }, outcome) => {
      if (ask.kind !== "trust" || !session.record.awaitsTrust) return;
      const { reason, message } = untrusted(session);
      if (outcome === "allowed") this.trust(session.record.cwd);
      else turns.dropQueue(session, { outcome: "failed", error: { reason, message } });
    });
  }

  /** One yes answers for every start that waits on that folder. */
  trust(folder: string): void {
    this.folders.add(folder);
    for (const session of this.sessions.all()) {
      if (!session.record.awaitsTrust || !this.folders.covers(session.record.cwd)) continue;
      session.record.awaitsTrust = undefined;
      this.prompts.withdrawAll(session, "the folder is trusted now");
      this.sessions.save(session);
      this.turns.advance(session);
    }
  }
}

export function untrusted(session: Session): AcpmuxError {
  return new AcpmuxError(
    "start.untrusted",
    `${session.record.cwd} is not trusted, so ${session.name} did not start. Work in another folder, or ask the person ` +
      "to run `acpmux trust add` there.",
  );
}
