import { counted } from "../../../protocol/row-text.js";
import type { Register } from "../../cli.js";
import { examples } from "../../cli.js";
import { handOverTerminal } from "../../hand-over.js";

export const openCommand: Register = (session, cli) => {
  session
    .command("open")
    .description("Go on with a session in its harness's own terminal, and take it back when you leave that")
    .argument("<session>")
    .addHelpText("after", examples("acpmux session open api"))
    .action(async (name) => {
      const { sessionId } = await cli.persist("_acpmux/info", { sessionId: name });
      const command = await cli.call("_acpmux/terminal/open", { sessionId, pid: process.pid });
      cli.note(
        `No level applies there: the harness's own settings decide. Prompts for ${name} wait until you leave.`,
        "yellow",
      );
      const takeBack = () => cli.persist("_acpmux/terminal/close", { sessionId });
      const code = await handOverTerminal(command).catch((error) => takeBack().then(() => Promise.reject(error)));
      const result = await takeBack();
      if (code) cli.warn(`The harness ended with exit code ${code}.`);
      cli.result(result, `${name} is back, with ${counted(result.prompts, "new prompt")}.`);
    });
};
