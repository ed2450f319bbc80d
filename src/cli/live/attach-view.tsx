import wrapAnsi from "wrap-ansi";
import { contextOf, costText, policyText, runnerText, stateText, toneOf } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { oneLine, out, plain, widthOf } from "../output.js";
import { STATE_STYLES } from "../show-rows.js";
import type { LineEditor } from "./line-editor.js";
import { Box, Text, useCursor } from "./screen.js";

interface Props {
  row: Row;
  /** The end of the reply, which is still being written. */
  openRows: string;
  editor: LineEditor;
  queue: string[];
  completions: string[];
  waiting: number;
  online: boolean;
  size: { columns: number };
}

const EDITOR_ROWS = 4;
const LIST_ROWS = 3;

export function AttachView({ row, openRows, editor, queue, completions, waiting, online, size }: Props) {
  const state = online ? out.paint(STATE_STYLES[toneOf(row)], stateText(row)) : out.paint("red", "reconnecting");
  const context = contextOf(row);
  const facts = [row.model, row.effort, policyText(row), runnerText(row), costText(row.treeUsage)]
    .filter(Boolean)
    .join(" · ");
  const status = [
    `${out.paint("bold", row.name)} ${state}`,
    waiting > 0 && out.paint("yellow", `${waiting} waiting: Tab`),
    context && out.paint(context.isNearlyFull ? "yellow" : "dim", context.text),
    out.paint("dim", `${oneLine(facts)}  ^G keys`),
  ];
  const above = [
    ...(openRows ? openRows.replaceAll("\t", "  ").split("\n") : []),
    " ",
    ...queue.slice(-LIST_ROWS).map((text) => out.paint("dim", `queued: ${oneLine(text)}`)),
    ...completions.slice(0, 2 * LIST_ROWS).map((text) => out.paint("cyan", oneLine(text))),
    status.filter(Boolean).join("  "),
  ];
  const rowsOf = (text: string) =>
    wrapAnsi(`> ${plain(text).replaceAll("\t", " ")}`, size.columns - 1, {
      hard: true,
      trim: false,
      wordWrap: false,
    }).split("\n");
  const toCaret = rowsOf(editor.text.slice(0, editor.cursor));
  const first = Math.max(0, toCaret.length - EDITOR_ROWS);
  // The terminal's own cursor, which is where an input method opens.
  useCursor().setCursorPosition({ x: widthOf(toCaret.at(-1) ?? ""), y: above.length + toCaret.length - 1 - first });
  return (
    <Box flexDirection="column">
      {[...above, ...rowsOf(editor.text).slice(first, first + EDITOR_ROWS)].map((text, index) => (
        <Text key={index} wrap="truncate">
          {text || " "}
        </Text>
      ))}
    </Box>
  );
}
