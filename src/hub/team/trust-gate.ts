import { isKnownFolder } from "../../authority/folders.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Reactions } from "../events.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { failedWith } from "../turns/outcomes.js";
import type { Turns } from "../turns/turns.js";

/** Lets the starts that wait on a trust card go on, or fails them. */
export class TrustGate {
  constructor(
    private readonly services: Uses<"sessions" | "trust">,
    private readonly requests: Requests,
    private readonly turns: Turns,
  ) {}

  readonly reactions: Reactions = {
    request_closed: ({ session, request, outcome }) => {
      if (request.ask.kind !== "trust" || !session.blocker("trust")) return;
      if (outcome === "allowed") this.trust(session.record.cwd);
      else this.turns.dropQueue(session, failedWith(untrusted(session)));
    },
  };

  /** One yes answers for every start that waits on that folder. */
  trust(folder: string): void {
    const { sessions, trust } = this.services;
    trust.add(folder);
    for (const session of sessions.all()) {
      if (!session.blocker("trust") || !trust.covers(session.record.cwd)) continue;
      sessions.apply(session, { type: "gate_opened", reason: "trust" });
      this.requests.withdrawAll(session, "the folder is trusted now");
    }
  }
}

export function isKnown({ trust, sessions }: Uses<"sessions" | "trust">, folder: string): boolean {
  const workplaces = sessions.all().map((session) => ({
    cwd: session.record.cwd,
    remoteOrigin: session.remoteOrigin,
    awaitsTrust: session.blocker("trust") !== undefined,
  }));
  return isKnownFolder(folder, trust.list(), workplaces);
}

export function untrusted(session: Session): AcpmuxError {
  return new AcpmuxError(
    "start.untrusted",
    `${session.record.cwd} is not trusted, so ${session.name} did not start. Work in another folder, or ask the person ` +
      "to run `acpmux trust add` there.",
  );
}
