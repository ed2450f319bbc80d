import { examples, type Register } from "../cli.js";
import { out } from "../output.js";

const SWITCHES: Record<string, boolean> = { true: true, on: true, yes: true, false: false, off: false, no: false };

export const settingsCommand: Register = (program, cli) => {
  const settings = program
    .command("settings")
    .description("Read or change the person's settings")
    .addHelpText("after", examples("acpmux settings list"));

  settings
    .command("list")
    .alias("ls")
    .description("List every setting")
    .addHelpText("after", examples("acpmux settings list"))
    .action(async () => {
      const result = await cli.persist("_acpmux/settings/list", {});
      const rows = result.settings.map(({ key, value, description }) => [key, String(value), description]);
      cli.result(result, () => out.table(["KEY", "VALUE", "MEANING"], rows));
    });

  settings
    .command("get")
    .description("Print one setting")
    .argument("<key>")
    .addHelpText("after", examples("acpmux settings get local.maxPolicy"))
    .action(async (key) => {
      const setting = await cli.persist("_acpmux/settings/get", { key });
      cli.result(setting, String(setting.value));
    });

  settings
    .command("set")
    .description("Change a setting. It needs the person")
    .argument("<key>")
    .argument("<value...>")
    .addHelpText("after", examples("acpmux settings set agents.subsessions.answerQuestions true"))
    .action(async (key, words) => {
      const text = words.join(" ");
      // Looked up first, so that a typo is reported before the passphrase is asked for.
      const isSwitch = typeof (await cli.persist("_acpmux/settings/get", { key })).default === "boolean";
      const value = /^-?\d+(\.\d+)?$/.test(text)
        ? Number(text)
        : isSwitch
          ? (SWITCHES[text.toLowerCase()] ?? text)
          : text;
      const setting = await cli.persist("_acpmux/settings/set", { key, value });
      cli.result(setting, `${setting.key} is ${setting.value}.`);
    });
};
