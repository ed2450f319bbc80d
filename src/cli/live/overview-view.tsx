import type { Group } from "../../client/groups.js";
import { heldUpText, type Plan, reasonOf } from "../../protocol/plan.js";
import { revealHidden } from "../../protocol/request-text.js";
import {
  branches,
  changesText,
  costText,
  counted,
  policyText,
  runnerText,
  stateText,
  type TreeRow,
  toneOf,
} from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { oneLine, out } from "../output.js";
import { STATE_STYLES } from "../show-rows.js";
import { Box, Text } from "./screen.js";

interface Props {
  tree: TreeRow[];
  selected: number;
  plan: Plan;
  groups: Group[];
  tasks: number;
  problem: string | undefined;
  filter: string;
  size: { columns: number; rows: number };
}

const KEYS = "↵ attach  d decide  v diff  l land  n new  / filter  s stop  x remove  q quit";

export function OverviewView({ tree, selected, plan, groups, tasks, problem, filter, size }: Props) {
  const working = tree.filter(({ row }) => row.state === "working").length;
  const counts = [
    counted(tree.length, "session") + (filter && ` with "${filter}"`),
    `${working} working`,
    `${groups.flat().length} waiting${tree.some(({ row }) => row.ticket) ? " for you" : ""}`,
    tasks > 0 && `${tasks} suggested (acpmux task ls)`,
  ];
  const waiting = groups
    .slice(0, Math.floor(size.rows / 4))
    .map(([{ sessionName, kind, command, title }, ...others]) => {
      const what = oneLine(revealHidden((command ?? title).slice(0, size.columns)));
      return `${out.paint("yellow", `${sessionName}${others.length > 0 ? ` +${others.length}` : ""} ${kind}`)}  ${what}`;
    });
  const team = teamLines(tree[selected]?.row, plan).slice(0, Math.floor(size.rows / 4));
  const foot = [...[team, waiting].flatMap((part) => (part.length > 0 ? [" ", ...part] : [])), " "];
  // One row stays free, or the terminal would scroll.
  const height = size.rows - 1;
  const listHeight = Math.max(1, height - foot.length - (problem ? 5 : 3));
  const first = Math.max(0, Math.min(selected - Math.floor(listHeight / 2), tree.length - listHeight));
  const rows =
    tree.length > 0
      ? rowLines(tree.slice(first, first + listHeight), selected - first, plan, size.columns)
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
          : out.paint("dim", KEYS.length > size.columns ? KEYS.replace(/ {2}[/sxvl] \w+/g, "") : KEYS)}
      </Text>
    </Box>
  );
}

/** How far the chosen session's team has got, and more of why it is blocked than its row has room for. */
function teamLines(row: Row | undefined, plan: Plan): string[] {
  const team = plan.teamOf(row);
  if (!row || !team) return [];
  const progress = `${out.paint("bold", team.name)}  ${plan.summaryText(team)}`;
  if (row.ticket !== "blocked") return [progress];
  const { line, quote } = reasonOf(row);
  return [
    progress,
    `${out.paint("red", row.name)}  ${oneLine(line)}`,
    ...(quote ? [`│ ${oneLine(quote)}`] : []),
    out.paint("dim", `${heldUpText(plan.heldUpBy(row))} ↵ and a prompt revives it, and x drops it.`.trim()),
  ];
}

function rowLines(shown: TreeRow[], selected: number, plan: Plan, columns: number): string[] {
  const hasRunners = shown.some(({ row }) => row.runner);
  const cells = shown.map(({ row, trail }) => [
    (branches(trail) + row.name).slice(0, Math.floor(columns / 2)),
    stateText(row),
    // A ticket has its team's level, and needs the room to say what it waits on.
    ...(row.ticket ? [] : [row.harness, policyText(row)]).map((text) => oneLine(text, 24)),
    ...(hasRunners ? [oneLine(runnerText(row), 24)] : []),
    oneLine(costText(row.treeUsage), 24),
    oneLine(noteOf(row, plan)),
  ]);
  const width = (column: number, { length }: string[]) =>
    Math.max(...cells.map((line) => (column < 2 || line.length === length ? (line[column]?.length ?? 0) : 0)));
  return shown.map(({ row }, index) => {
    const [name = "", state = "", ...rest] =
      cells[index]?.map((text, column, line) => text.padEnd(width(column, line))) ?? [];
    const label = index === selected ? out.paint("bold", `▸ ${name}`) : `  ${name}`;
    return [label, out.paint(STATE_STYLES[toneOf(row)], state), out.paint("dim", rest.join("  ").trimEnd())].join("  ");
  });
}

function noteOf(row: Row, plan: Plan): string {
  if (!row.ticket) return plan.waitText(row) || plan.progressText(row) || (row.activity ?? changesText(row));
  return plan.waitText(row) || (row.ticket === "working" && row.activity) || (row.title ?? "");
}
