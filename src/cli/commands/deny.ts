import { examples, type Register } from "../cli.js";
import { oneLine } from "../output.js";
import { pickRequest } from "../pick-request.js";

export const denyCommand: Register = (program, cli) => {
  program
    .command("deny")
    .description("Deny or decline a request")
    .argument("<session>")
    .argument("[id]", "which request, if it has several")
    .option("-m, --message <text>", "tell the agent why")
    .addHelpText("after", examples('acpmux deny api -m "Use pnpm here"'))
    .action(async (session, id, { message }) => {
      const { sessionId, sessionName, permissionId, command, title } = await pickRequest(cli, session, id);
      await cli.call("_acpmux/permission_respond", { sessionId, permissionId, message });
      cli.result({ sessionId, permissionId }, `Denied for ${sessionName}: ${oneLine(command ?? title)}`);
    });
};
