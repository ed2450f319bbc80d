import { revealHidden } from "../../protocol/request-text.js";
import {
  branches,
  changesText,
  costText,
  counted,
  policyText,
  stateText,
  type TreeRow,
} from "../../protocol/row-text.js";
import type { PendingRequest } from "../../protocol/rows.js";
import { oneLine, out } from "../output.js";
import { STATE_STYLES } from "../show-rows.js";
import { Box, Text } from "./screen.js";

interface Props {
  tree: TreeRow[];
  selected: number;
  requests: PendingRequest[];
  tasks: number;
  problem: string | undefined;
  filter: string;
  size: { columns: number; rows: number };
}

const KEYS = "↵ attach  d decide  n new  / filter  s stop  x remove  q quit";

export function OverviewView({ tree, selected, requests, tasks, problem, filter, size }: Props) {
  const working = tree.filter(({ row }) => row.state === "working").length;
  const counts = [
    counted(tree.length, "session") + (filter && ` with "${filter}"`),
    `${working} working`,
    `${requests.length} waiting`,
    tasks > 0 && `${tasks} suggested (acpmux task ls)`,
  ];
  const waiting = requests.slice(0, Math.floor(size.rows / 4)).map(({ sessionName, kind, command, title }) => {
    const what = oneLine(revealHidden((command ?? title).slice(0, size.columns)));
    return `${out.paint("yellow", `${sessionName} ${kind}`)}  ${what}`;
  });
  const foot = [...(waiting.length > 0 ? [" ", ...waiting] : []), " "];
  // One row stays free, or the terminal would scroll.
  const height = size.rows - 1;
  const listHeight = Math.max(1, height - foot.length - (problem ? 5 : 3));
  const first = Math.max(0, Math.min(selected - Math.floor(listHeight / 2), tree.length - listHeight));
  const rows =
    tree.length > 0
      ? rowLines(tree.slice(first, first + listHeight), selected - first, size.columns)
      : [filter ? "No session matches. / and Enter shows all." : "No sessions yet. n starts one."];
  const lines = (texts: string[]) =>
    texts.map((text, index) => (
      <Text key={index} wrap="truncate">
        {text}
      </Text>
    ));
  return (
    <Box flexDirection="column" height={height} overflow="hidden">
      {lines([`${out.paint("bold", "acpmux")}  ${out.paint("dim", counts.filter(Boolean).join(" · "))}`, " ", ...rows])}
      <Box flexGrow={1} />
      {lines(foot)}
      <Text wrap={problem ? "wrap" : "truncate"}>
        {problem
          ? out.paint("red", oneLine(problem, 3 * size.columns))
          : out.paint("dim", KEYS.length > size.columns ? KEYS.replace(/ {2}[/sx] \w+/g, "") : KEYS)}
      </Text>
    </Box>
  );
}

function rowLines(shown: TreeRow[], selected: number, columns: number): string[] {
  const cells = shown.map(({ row, trail }) => [
    (branches(trail) + row.name).slice(0, Math.floor(columns / 2)),
    stateText(row),
    ...[row.harness, policyText(row), costText(row.treeUsage)].map((text) => oneLine(text, 24)),
    oneLine(row.activity ?? changesText(row)),
  ]);
  const width = (column: number) => Math.max(...cells.map((line) => line[column]?.length ?? 0));
  return shown.map(({ row }, index) => {
    const [name = "", state = "", ...rest] = cells[index]?.map((text, column) => text.padEnd(width(column))) ?? [];
    const label = index === selected ? out.paint("bold", `▸ ${name}`) : `  ${name}`;
    return [label, out.paint(STATE_STYLES[row.state], state), out.paint("dim", rest.join("  ").trimEnd())].join("  ");
  });
}
