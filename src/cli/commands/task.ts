import { examples, type Register } from "../cli.js";
import { indent, oneLine, out } from "../output.js";

export const taskCommand: Register = (program, cli) => {
  const task = program
    .command("task")
    .description("Take up or drop what agents have suggested")
    .addHelpText("after", examples("acpmux task ls"));

  task
    .command("ls")
    .alias("list")
    .description("List the suggested tasks")
    .addHelpText("after", examples("acpmux task ls"))
    .action(async () => {
      const { tasks } = await cli.persist("_acpmux/tasks", {});
      cli.result({ tasks }, () => {
        if (tasks.length === 0) cli.note("No task is suggested.");
        for (const { taskId, sessionName, title, prompt } of tasks) {
          out.line(`${taskId}  ${oneLine(title)} (from session ${sessionName})`, "cyan");
          out.line(indent(prompt));
        }
      });
    });

  task
    .command("accept")
    .description("Start it as a chat of your own, and print its name. It needs the person")
    .argument("<id>")
    .addHelpText("after", examples("acpmux task accept t3f9a1c07be42"))
    .action(async (taskId) => {
      const row = await cli.call("_acpmux/info", await cli.call("_acpmux/task_accept", { taskId }));
      cli.result(row, row.name);
    });

  task
    .command("dismiss")
    .description("Drop it")
    .argument("<id>")
    .addHelpText("after", examples("acpmux task dismiss t3f9a1c07be42"))
    .action(async (taskId) => cli.result(await cli.call("_acpmux/task_dismiss", { taskId }), "Dismissed."));
};
