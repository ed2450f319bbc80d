import type { RewindPoint } from "../../../protocol/events.js";
import { pointText } from "../../../transcript/wording.js";
import { examples, type Register } from "../../cli.js";
import { usageError } from "../../exit.js";
import { oneLine, out } from "../../output.js";
import { localTime } from "../../show.js";

export const rewindCommand: Register = (session, cli) => {
  async function list(sessionId: string): Promise<void> {
    const result = await cli.persist("_acpmux/checkpoints", { sessionId });
    const rows = result.checkpoints.map(({ turn, beforeRewind, at, prompt, inConversation, unavailable }) => [
      turn === undefined ? `--undo ${beforeRewind}` : `--to ${turn}`,
      localTime(at),
      turn ? oneLine(prompt, 60) : `(${pointText({ turn, beforeRewind })})`,
      [turn && !inConversation && "rewound", unavailable && oneLine(unavailable, 100)].filter(Boolean).join("; "),
    ]);
    cli.result(result, () => out.table(["CHECKPOINT", "WHEN", "PROMPT", "NOTE"], rows));
    if (!result.files) cli.note(`${sessionId} has no worktree of its own, so a rewind leaves its files as they are.`);
  }

  async function lastRewindOf(sessionId: string): Promise<number> {
    const { checkpoints } = await cli.persist("_acpmux/checkpoints", { sessionId });
    const last = checkpoints.findLast(({ beforeRewind }) => beforeRewind)?.beforeRewind;
    if (last) return last;
    throw usageError(`${sessionId} has not been rewound, so there is nothing to undo.`);
  }

  async function rewind(sessionId: string, point: RewindPoint): Promise<void> {
    const result = await cli.call("_acpmux/rewind", { sessionId, ...point });
    for (const warning of result.warnings) cli.warn(warning);
    const done = result.files
      ? `Put ${sessionId}'s files and conversation back to ${pointText(point)}. Ignored files and submodules are as they were.`
      : `Put only ${sessionId}'s conversation back to ${pointText(point)}. It has no worktree of its own, so no file was changed.`;
    cli.result(result, `${done} To get back: \`acpmux session rewind ${sessionId} --undo ${result.rewind}\`.`);
  }

  session
    .command("rewind")
    .description("Put a session's files and conversation back to the end of a turn, or list its checkpoints")
    .argument("<session>")
    .option("--to <turn>", "counted from 1; 0 is the start")
    .option("--undo [rewind]", "go back to just before that rewind (default: the last)")
    .addHelpText(
      "after",
      examples("acpmux session rewind api", "acpmux session rewind api --to 2", "acpmux session rewind api --undo"),
    )
    .action(async (sessionId, { to, undo }) => {
      if (to !== undefined && undo !== undefined) throw usageError("Give --to or --undo, and not both.");
      if (to !== undefined) return rewind(sessionId, { turn: numberOf("--to", to) });
      if (undo === undefined) return list(sessionId);
      return rewind(sessionId, {
        beforeRewind: undo === true ? await lastRewindOf(sessionId) : numberOf("--undo", undo),
      });
    });
};

function numberOf(flag: string, text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw usageError(`${flag} takes a whole number, and not "${text}". Without it, the command lists the checkpoints.`);
}
