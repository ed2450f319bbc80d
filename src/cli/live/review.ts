import type { Row } from "../../protocol/rows.js";
import { line } from "../ask.js";
import type { Cli } from "../cli.js";
import { showDiff } from "../commands/diff.js";
import { landOne } from "../commands/land.js";

/** Shows a session's work, or with `stat` only its files, and offers to land exactly that. */
export async function review(cli: Cli, { name, target }: Row, { stat }: { stat: boolean }): Promise<void> {
  const { files, commit, landed } = await showDiff(cli, { sessionId: name, stat });
  if (!target || landed || files.length === 0) return;
  const question = `Type "land" to check this and land it on ${target}, or Enter alone to leave it.`;
  const read = (typed: string) => (typed === "land" || typed === "" ? typed : undefined);
  if (!(await line(question, read))) return;
  cli.note(`Checking ${name}'s work, merged with ${target}…`);
  await landOne(cli, [name], { expect: commit });
}
