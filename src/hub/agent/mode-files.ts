import { rmSync } from "node:fs";
import { join } from "node:path";
import { ensureFile } from "../../system/files.js";
import type { Home } from "../../system/home.js";
import type { Subscriber } from "../events.js";
import type { Services } from "../services.js";
import type { Session } from "../session/session.js";
import { wantedMode } from "./controls.js";
import { launchFolderOf } from "./sandboxes.js";

export function modeFileOf(home: Home, session: Session): string {
  return join(launchFolderOf(home, session), "modes", session.id);
}

/** Keeps the mode of each running agent in a file, for the families whose hooks must know it. */
export function keepModeFiles({ home }: Services): Subscriber {
  const write = (session: Session) => {
    if (!session.agent || !session.harnessFamily.wantsModeFile) return;
    try {
      ensureFile(modeFileOf(home, session), wantedMode(session) ?? "");
    } catch {
      // As on a full disk. Without its file a hook asks, whereas the old file might name a wider mode.
      rmSync(modeFileOf(home, session), { force: true });
    }
  };
  return {
    reactions: {
      agent_ready: ({ session }) => write(session),
      levels_changed: ({ sessions }) => sessions.forEach(write),
      agent_gone: ({ session }) => session.agent || rmSync(modeFileOf(home, session), { force: true }),
    },
  };
}
