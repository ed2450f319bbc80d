import { examples, type Register } from "../cli.js";
import { oneLine } from "../output.js";
import { pickPrompt } from "../pick-prompt.js";

export const denyCommand: Register = (program, cli) => {
  program
    .command("deny")
    .description("Deny or decline a prompt")
    .argument("<session>")
    .argument("[id]", "which prompt, if it has several")
    .addHelpText("after", examples("acpmux deny api"))
    .action(async (session, id) => {
      const { sessionId, sessionName, permissionId, command, title } = await pickPrompt(cli, session, id);
      await cli.call("_acpmux/permission_respond", { sessionId, permissionId });
      cli.result({ sessionId, permissionId }, `Denied for ${sessionName}: ${oneLine(command ?? title)}`);
    });
};
