import type { Register } from "../cli.js";
import { acpCommand } from "./acp.js";
import { allowCommand } from "./allow.js";
import { answerCommand } from "./answer.js";
import { attachCommand } from "./attach.js";
import { auditCommand } from "./audit.js";
import { backlogCommand } from "./backlog.js";
import { completionCommand } from "./completion.js";
import { daemonCommand } from "./daemon.js";
import { demoCommand } from "./demo.js";
import { denyCommand } from "./deny.js";
import { deviceCommand } from "./device.js";
import { diffCommand } from "./diff.js";
import { digestCommand } from "./digest.js";
import { dispatchCommand } from "./dispatch.js";
import { doctorCommand } from "./doctor.js";
import { gcCommand } from "./gc.js";
import { gitRemoteCommand } from "./git-remote.js";
import { guideCommand } from "./guide.js";
import { harnessCommand } from "./harness.js";
import { hostCommand } from "./host.js";
import { importCommand } from "./import.js";
import { initCommand } from "./init.js";
import { landCommand } from "./land.js";
import { lastCommand } from "./last.js";
import { lsCommand } from "./ls.js";
import { newCommand } from "./new.js";
import { overviewCommand } from "./overview.js";
import { pendingCommand } from "./pending.js";
import { personCommand } from "./person.js";
import { reportCommand } from "./report.js";
import { projectRulesCommand } from "./rules.js";
import { runCommand } from "./run.js";
import { runnerCommand } from "./runner.js";
import { sandboxCommand } from "./sandbox.js";
import { searchCommand } from "./search.js";
import { sendCommand } from "./send.js";
import { sessionCommand } from "./session/index.js";
import { settingsCommand } from "./settings.js";
import { taskCommand } from "./task.js";
import { trustCommand } from "./trust.js";
import { undoCommand } from "./undo.js";
import { unlockCommand } from "./unlock.js";
import { waitCommand } from "./wait.js";
import { webCommand } from "./web.js";
import { worktreeCommand } from "./worktree.js";

/** As the help shows them. */
export const COMMAND_GROUPS: Record<string, Register[]> = {
  "Work:": [
    newCommand,
    runCommand,
    sendCommand,
    backlogCommand,
    dispatchCommand,
    attachCommand,
    waitCommand,
    reportCommand,
    importCommand,
    acpCommand,
  ],
  "Look:": [
    overviewCommand,
    digestCommand,
    webCommand,
    lsCommand,
    lastCommand,
    searchCommand,
    auditCommand,
    sessionCommand,
  ],
  "Merge:": [diffCommand, landCommand, undoCommand, worktreeCommand],
  "Decide:": [pendingCommand, allowCommand, denyCommand, answerCommand, projectRulesCommand, taskCommand],
  "Set up:": [
    demoCommand,
    doctorCommand,
    initCommand,
    sandboxCommand,
    harnessCommand,
    personCommand,
    unlockCommand,
    settingsCommand,
    trustCommand,
    runnerCommand,
    hostCommand,
    deviceCommand,
    daemonCommand,
    gcCommand,
    gitRemoteCommand,
    guideCommand,
    completionCommand,
  ],
};
