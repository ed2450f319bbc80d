import { resolve } from "node:path";
import { examples, type Register } from "../cli.js";

export const trustCommand: Register = (program, cli) => {
  const trust = program
    .command("trust")
    .description("List or change the folders in which agents may start sessions")
    .addHelpText("after", examples("acpmux trust add ~/src"));
  const print = (result: { folders: string[] }) =>
    cli.result(result, result.folders.join("\n") || "No folder is trusted.");

  trust
    .command("ls")
    .alias("list")
    .description("List the trusted folders")
    .addHelpText("after", examples("acpmux trust ls"))
    .action(async () => print(await cli.persist("_acpmux/trust/list", {})));

  trust
    .command("add")
    .description("Trust a folder and everything in it. It needs the person")
    .argument("[folder]", "", ".")
    .addHelpText("after", examples("acpmux trust add ~/src"))
    .action(async (folder) => print(await cli.persist("_acpmux/trust/add", { folder: resolve(folder) })));

  trust
    .command("rm")
    .description("Stop trusting a folder. Sessions that run there go on")
    .argument("[folder]", "", ".")
    .addHelpText("after", examples("acpmux trust rm ~/src"))
    .action(async (folder) => print(await cli.persist("_acpmux/trust/remove", { folder: resolve(folder) })));
};
