import { costText, stateText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { oneLine, out, plain } from "../output.js";
import { STATE_STYLES } from "../show-rows.js";
import type { LineEditor } from "./line-editor.js";
import { Box, Text } from "./screen.js";

interface Props {
  row: Row;
  /** The end of the reply, which has no line break yet. */
  openLine: string;
  editor: LineEditor;
  waiting: number;
  online: boolean;
  size: { columns: number };
}

const EDITOR_ROWS = 4;

export function AttachView({ row, openLine, editor, waiting, online, size }: Props) {
  const state = online ? out.paint(STATE_STYLES[row.state], stateText(row)) : out.paint("red", "reconnecting");
  const facts = [row.queued > 0 && `${row.queued} queued`, row.effectivePolicy, costText(row.treeUsage)];
  const keys = waiting > 0 ? out.paint("yellow", `${waiting} waiting: Tab`) : out.paint("dim", "^C cancel  ^D detach");
  const start = Math.max(0, editor.cursor - (EDITOR_ROWS - 1) * size.columns);
  const shown = (from: number, to: number) => plain(editor.text.slice(from, to)).replaceAll("\t", " ");
  const [underCursor = " ", ...after] = shown(editor.cursor, start + EDITOR_ROWS * size.columns);
  return (
    <Box flexDirection="column">
      {openLine && <Text>{openLine.replaceAll("\t", "  ")}</Text>}
      <Text> </Text>
      <Text wrap="truncate">
        {out.paint("bold", row.name)} {state} {out.paint("dim", oneLine(facts.filter(Boolean).join(" · ")))}
        {"  "}
        {keys}
      </Text>
      <Text>
        {out.paint("cyan", ">")} {shown(start, editor.cursor)}
        <Text inverse>{underCursor}</Text>
        {after.join("")}
      </Text>
    </Box>
  );
}
