import type { Register } from "../cli.js";
import { allowCommand } from "./allow.js";
import { answerCommand } from "./answer.js";
import { auditCommand } from "./audit.js";
import { daemonCommand } from "./daemon.js";
import { demoCommand } from "./demo.js";
import { denyCommand } from "./deny.js";
import { guideCommand } from "./guide.js";
import { harnessCommand } from "./harness.js";
import { lastCommand } from "./last.js";
import { lsCommand } from "./ls.js";
import { newCommand } from "./new.js";
import { pendingCommand } from "./pending.js";
import { personCommand } from "./person.js";
import { runCommand } from "./run.js";
import { sendCommand } from "./send.js";
import { sessionCommand } from "./session/index.js";
import { settingsCommand } from "./settings.js";
import { taskCommand } from "./task.js";
import { trustCommand } from "./trust.js";
import { unlockCommand } from "./unlock.js";
import { waitCommand } from "./wait.js";
import { webCommand } from "./web.js";

/** As the help shows them. */
export const COMMAND_GROUPS: Record<string, Register[]> = {
  "Work:": [newCommand, runCommand, sendCommand, waitCommand],
  "Look:": [webCommand, lsCommand, lastCommand, auditCommand, sessionCommand],
  "Decide:": [pendingCommand, allowCommand, denyCommand, answerCommand, taskCommand],
  "Set up:": [
    demoCommand,
    harnessCommand,
    personCommand,
    unlockCommand,
    settingsCommand,
    trustCommand,
    daemonCommand,
    guideCommand,
  ],
};
