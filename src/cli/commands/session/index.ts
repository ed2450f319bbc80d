import { examples, type Register } from "../../cli.js";
import { cancelCommand } from "./cancel.js";
import { exportCommand } from "./export.js";
import { forkCommand } from "./fork.js";
import { forwardCommand } from "./forward.js";
import { infoCommand } from "./info.js";
import { openCommand } from "./open.js";
import { queueCommand } from "./queue.js";
import { renameCommand } from "./rename.js";
import { rewindCommand } from "./rewind.js";
import { rmCommand } from "./rm.js";
import { rulesCommand } from "./rules.js";
import { setCommand } from "./set.js";
import { stopCommand } from "./stop.js";
import { syncCommand } from "./sync.js";
import { tailCommand } from "./tail.js";

const COMMANDS = [
  infoCommand,
  setCommand,
  rulesCommand,
  queueCommand,
  openCommand,
  cancelCommand,
  stopCommand,
  renameCommand,
  forkCommand,
  syncCommand,
  rewindCommand,
  forwardCommand,
  tailCommand,
  exportCommand,
  rmCommand,
];

export const sessionCommand: Register = (program, cli) => {
  const session = program
    .command("session")
    .description("Inspect or change one session")
    .addHelpText("after", examples("acpmux session info api"));
  for (const register of COMMANDS) register(session, cli);
};
