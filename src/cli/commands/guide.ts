import { readFileSync } from "node:fs";
import { examples, type Register } from "../cli.js";

export const guideCommand: Register = (program, cli) => {
  program
    .command("guide")
    .description("Print a short guide for agents on running a team")
    .option("--skill", "print it as a SKILL.md")
    .addHelpText("after", examples("acpmux guide --skill > ~/.claude/skills/acpmux/SKILL.md"))
    .action(({ skill }) => {
      const file = readFileSync(new URL("../skills/acpmux/SKILL.md", import.meta.url), "utf8").trimEnd();
      const text = skill ? file : file.slice(file.indexOf("\n# ") + 1);
      cli.result({ text }, text);
    });
};
