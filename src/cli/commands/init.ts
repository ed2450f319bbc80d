import { resolve } from "node:path";
import { examples, type Register } from "../cli.js";

export const initCommand: Register = (program, cli) => {
  program
    .command("init")
    .description("Propose a project's .acpmux.json, and try its setup and check in a sandbox")
    .argument("[folder]", "", ".")
    .option("-y, --yes", "ask nothing: write the file, and grant the project the hosts that it wants")
    .addHelpText("after", examples("acpmux init"))
    .action(async (folder, { yes }) =>
      (await import("../init-project.js")).initProject(cli, resolve(folder), yes ?? false),
    );
};
