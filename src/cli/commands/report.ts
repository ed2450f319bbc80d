import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";

const STATUSES = ["done", "blocked", "approve", "reject"] as const;

export const reportCommand: Register = (program, cli) => {
  program
    .command("report")
    .description("For an agent: say how its own task ended")
    .argument("<summary...>", "what it did, or why it cannot go on")
    .option("--done", "the task is finished")
    .option("--blocked", "the task cannot be finished")
    .option("--approve", "for a reviewer: the work may land")
    .option("--reject", "for a reviewer: the work must be mended first")
    .option("--not-tested <text>", "what it has not tested")
    .option("--needs-person <text>", "what the person must decide or do")
    // A summary may begin with a Markdown list.
    .allowUnknownOption()
    .addHelpText("after", examples('acpmux report --done "Added the endpoint." --not-tested "Windows"'))
    .action(async (words, options) => {
      const unknown = words.find((word) => /^--\S+$/.test(word));
      if (unknown) throw usageError(`Unknown option ${unknown}. \`acpmux help report\` lists the options.`);
      const [status, another] = STATUSES.filter((each) => options[each]);
      if (!status || another) throw usageError("Give one of --done, --blocked, --approve and --reject.");
      const { notTested, needsPerson } = options;
      const report = { status, summary: words.join(" "), notTested, needsPerson };
      cli.result(await cli.persist("_acpmux/subsession/report", report), `Reported: ${status}.`);
    });
};
