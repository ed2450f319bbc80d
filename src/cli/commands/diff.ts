import { someOf } from "../../protocol/errors.js";
import { LIMITS, mebibytes } from "../../protocol/limits.js";
import type { Params, Result } from "../../protocol/methods/index.js";
import { revealHidden } from "../../protocol/request-text.js";
import type { ChangedFile } from "../../protocol/rows.js";
import { weakenedText } from "../../transcript/evidence-text.js";
import type { Cli, Register } from "../cli.js";
import { examples } from "../cli.js";
import type { Style } from "../output.js";
import { oneLine, out } from "../output.js";

const LINE_STYLES: [RegExp, Style][] = [
  [/^(diff --git|\+\+\+ |--- )/, "bold"],
  [/^@@/, "cyan"],
  [/^\+/, "green"],
  [/^-/, "red"],
];

export const diffCommand: Register = (program, cli) => {
  program
    .command("diff")
    .description("Show what a session has changed in its worktree or its folder: committed, uncommitted and untracked")
    .argument("<session>")
    .argument("[paths...]", "only these, from the top of the checkout")
    .option("--stat", "only list the files")
    .option("--landed", "show its latest land (default, once its worktree has gone)")
    .addHelpText("after", examples("acpmux diff api", "acpmux diff api --stat"))
    .action(
      async (sessionId, paths, { stat, landed }) => void (await showDiff(cli, { sessionId, paths, stat, landed })),
    );
};

export async function showDiff(cli: Cli, asked: Params<"_acpmux/diff">): Promise<Result<"_acpmux/diff">> {
  const result = await cli.persist("_acpmux/diff", asked);
  await (cli.json ? out.json(result) : print(cli, asked, result));
  return result;
}

async function print(
  cli: Cli,
  { sessionId, paths = [], stat }: Params<"_acpmux/diff">,
  result: Result<"_acpmux/diff">,
): Promise<void> {
  const { files, commit, weakened, patch, truncated } = result;
  if (files.length === 0) return cli.note(`${sessionId} has changed nothing${paths.length > 0 ? " there" : ""}.`);
  const marked = files.filter(({ runsCode }) => runsCode).map(({ path }) => path);
  if (stat) printFiles(files);
  // Into a pipe it goes as it is, so that `git apply` takes it. Binary files are only named in it.
  else if (!out.isTerminal) process.stdout.write(patch);
  else await (await import("../pager.js")).page(coloured(patch));
  if (!stat && marked.length > 0) cli.note(`These run code: ${oneLine(someOf(marked, 10), 1000)}`, "yellow");
  if (weakened) cli.note(`Weakened: ${oneLine(weakenedText(weakened), 2000)}`, "yellow");
  if (result.inFolder)
    cli.note(
      `${sessionId} has no worktree. This is all that differs where it works from the commit that it began at, whoever changed it.`,
    );
  else if (result.landed) cli.note(`This is what ${sessionId} landed.`);
  else if (out.isTerminal && commit && paths.length === 0)
    cli.note(`To land exactly this: acpmux land ${sessionId} --expect ${commit.slice(0, 12)}`);
  if (truncated) cli.warn(`The patch is cut at ${mebibytes(LIMITS.diffBytes)}. Name the paths that you want.`);
}

function coloured(patch: string): string {
  const lines = revealHidden(patch.replace(/\r$/gm, "")).split("\n");
  return lines.map((line) => out.paint(LINE_STYLES.find(([start]) => start.test(line))?.[1], line)).join("\n");
}

function printFiles(files: ChangedFile[]): void {
  out.table(
    ["FILE", "CHANGE", "LINES", ""],
    files.map(({ path, from, status, added, removed, binary, runsCode }) => [
      revealHidden(from === undefined ? path : `${from} → ${path}`),
      status,
      binary ? "binary" : `+${added} -${removed}`,
      [runsCode ? "runs code" : "", "yellow"],
    ]),
  );
}
