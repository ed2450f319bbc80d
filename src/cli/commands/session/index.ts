import { examples, type Register } from "../../cli.js";
import { cancelCommand } from "./cancel.js";
import { infoCommand } from "./info.js";
import { setCommand } from "./set.js";
import { stopCommand } from "./stop.js";
import { tailCommand } from "./tail.js";

export const sessionCommand: Register = (program, cli) => {
  const session = program
    .command("session")
    .description("Inspect or change one session")
    .addHelpText("after", examples("acpmux session info api"));
  for (const register of [infoCommand, setCommand, cancelCommand, stopCommand, tailCommand]) register(session, cli);
};
