import type { Subscriber } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { wantedMode } from "./controls.js";
import { machineOf } from "./placement.js";

/** Among the files that the session's agent is launched with. */
export function modeFileOf(session: Session): string {
  return `modes/${session.id}`;
}

/** The settings that send its harness through the meter, where those must be in a file. */
export function settingsFileOf(session: Session): string {
  return `${modeFileOf(session)}.json`;
}

/** Keeps the mode of each running agent in a file, for the families whose hooks must know it. */
export function keepModeFiles(services: Uses<"machine" | "runners">): Subscriber {
  const put = (session: Session, mode: string | undefined, name = modeFileOf(session)) =>
    machineOf(services, session).writeFile(session.level.sandbox && session.id, name, mode);
  const write = (session: Session) => {
    if (!session.agent || !session.harnessFamily.wantsModeFile) return;
    // On a full disk the file is removed. A hook then asks, whereas the old file might name a wider mode.
    put(session, wantedMode(session) ?? "").catch(() => put(session, undefined));
  };
  return {
    reactions: {
      agent_ready: ({ session }) => write(session),
      levels_changed: ({ sessions }) => sessions.forEach(write),
      agent_gone: ({ session }) =>
        session.agent || Promise.all([put(session, undefined), put(session, undefined, settingsFileOf(session))]),
    },
  };
}
