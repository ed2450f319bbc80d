import { examples, type Register } from "../cli.js";

export const demoCommand: Register = (program, cli) => {
  program
    .command("demo")
    .description("Watch a scripted team work through a backlog: no key, no network, a throwaway home")
    .addHelpText("after", examples("acpmux demo"))
    .action(async () => {
      const { runDemo } = await import("../../demo/demo.js");
      await runDemo(cli);
    });
};
