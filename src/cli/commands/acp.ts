import { examples, type Register } from "../cli.js";
import { startFields, withLevelOptions } from "../start.js";

export const acpCommand: Register = (program) => {
  withLevelOptions(program.command("acp"))
    .description("Be an ACP agent on stdio, for an editor. Its sessions live on when the editor closes")
    .addHelpText("after", examples("acpmux acp -m claude --policy approve-reads"))
    .action(async (options) => {
      const { cwd: _cwd, ...defaults } = startFields(options);
      const { serveEditor } = await import("../../client/editor.js");
      serveEditor(defaults);
      await new Promise(() => {});
    });
};
