import { join } from "node:path";
import { signInAdvice } from "../../harness/families.js";
import { newId } from "../../identity/tokens.js";
import type { Result } from "../../protocol/methods/index.js";
import { clock } from "../../system/clock.js";
import { offeredModes } from "../agent/controls.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { StartRequest } from "./start-draft.js";
import type { Starts } from "./starts.js";
import type { Stops } from "./stops.js";

type Parts = { starts: Starts; stops: Stops };

/** Claude reports within 5 s whether it is signed in. */
const SIGN_IN_REPORT_MS = 6000;

/** Starts a harness as any session would, in an empty folder and with no prompt, and removes the session again. */
export async function withTrialSession<Found>(
  { home, machine }: Uses<"home" | "machine">,
  { starts, stops }: Parts,
  actor: Caller,
  request: StartRequest,
  look: (session: Session) => Promise<Found>,
): Promise<Found> {
  const cwd = join(home.dir, "launch", "empty");
  await machine.writeFile(undefined, "empty/.keep", "");
  const session = await starts.start(actor, {
    ...request,
    cwd,
    policy: "deny-all",
    name: newId("trial-"),
    isTrial: true,
  });
  return look(session).finally(() => stops.remove(actor, session));
}

export function checkHarness(
  services: Uses<"home" | "machine" | "sessions">,
  parts: Parts,
  actor: Caller,
  request: StartRequest,
): Promise<Result<"_acpmux/harness/check">> {
  const { sessions } = services;
  return withTrialSession(services, parts, actor, request, async (session) => {
    const about = session.agent?.about ?? {};
    const late = new AbortController();
    const timer = clock.after(SIGN_IN_REPORT_MS, () => late.abort());
    if (about.reportsSignIn) await sessions.until(() => about.signedIn !== undefined, late.signal);
    timer.cancel();
    const listed = Object.values(session.modes).flat();
    const unknownModes = offeredModes(session, sessions.offerOf(session)).filter((mode) => !listed.includes(mode));
    return {
      version: about.version,
      signedIn: about.signedIn,
      signIn: signInAdvice(session.harnessFamily, session.record.harness),
      unknownModes,
    };
  });
}
