/** Rows, prompts and events as text. */

import { homedir } from "node:os";
import { diffsOf } from "../protocol/diff-text.js";
import { describeActor, describeDecision, type EventOf, promptText, type SessionEvent } from "../protocol/events.js";
import { dig, listAt, textAt } from "../protocol/json.js";
import { decideCommand, describeOption, revealHidden } from "../protocol/prompt-text.js";
import { costText, stateText } from "../protocol/row-text.js";
import type { PendingPrompt, Row, SessionState } from "../protocol/rows.js";
import { oneLine, out, plain, type Style } from "./output.js";

export const STATE_STYLES: Record<SessionState, Style | undefined> = {
  starting: "cyan",
  queued: "cyan",
  working: "green",
  input: "yellow",
  idle: undefined,
  failed: "red",
  stopped: "dim",
  unreachable: "magenta",
};

export function shortPath(path: string): string {
  const home = homedir();
  return path === home || path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

export function printRows(rows: Row[], label: (row: Row) => string = ({ name }) => name): void {
  out.table(
    ["NAME", "STATE", "HARNESS", "POLICY", "MODE", "COST", "FOLDER"],
    rows.map((row) => [
      label(row),
      [stateText(row), STATE_STYLES[row.state]],
      row.model ? `${row.harness}/${row.model}` : row.harness,
      row.effectivePolicy,
      row.mode ?? "(its own)",
      costText(row.treeUsage),
      row.worktree?.branch ?? (row.host ? row.cwd : shortPath(row.cwd)),
    ]),
  );
}

/** All that a person needs in order to decide: the whole command, diff, plan or question. */
export function promptDetails({ command, toolCall, plan, items, title, kind, note }: PendingPrompt): string {
  const diffs = diffsOf(toolCall);
  const input = dig(toolCall, "rawInput");
  const showsInput = kind === "permission" && !command && diffs.length === 0 && Object.keys(input ?? {}).length > 0;
  const parts = [
    command ? `$ ${revealHidden(command)}` : kind !== "question" && revealHidden(title),
    ...diffs.map(({ path, lines }) => [path, ...lines.map((line) => `${line[0]} ${line.slice(1)}`)].join("\n")),
    showsInput && revealHidden(JSON.stringify(input, null, 2)),
    !command &&
      diffs.length === 0 &&
      listAt(toolCall, "locations")
        .map((place) => revealHidden(textAt(place, "path") ?? ""))
        .join("\n"),
    plan && plain(plan),
    ...(items ?? []).map((item) => {
      const options = item.options.map(
        ({ id, label, detail }) => `  ${id}  ${oneLine(label)}${detail ? `: ${oneLine(detail)}` : ""}`,
      );
      const takes = [
        item.multiSelect && "several",
        item.allowsOther && "free text",
        item.optional && "optional",
      ].filter(Boolean);
      return [`${item.id}  ${plain(item.prompt)}${takes.length > 0 ? ` (${takes.join(", ")})` : ""}`, ...options].join(
        "\n",
      );
    }),
    kind === "question" && !items && title,
    note,
  ];
  return parts.filter(Boolean).join("\n");
}

export function promptHeading({ sessionName, kind }: PendingPrompt): string {
  return `${sessionName} waits on ${kind === "trust" ? "trust" : `a ${kind}`}`;
}

export function howToDecide(prompt: PendingPrompt): string {
  const { sessionName, permissionId, items } = prompt;
  const answers = items?.map(({ id }) => ` ${id}=…`).join("") ?? "";
  return `\`${decideCommand(sessionName, prompt)}${answers}\` or \`acpmux deny ${sessionName} ${permissionId}\``;
}

export function optionLines({ options = [] }: PendingPrompt): string[] {
  return options.map((option) => `--option ${oneLine(option.optionId)}: ${oneLine(describeOption(option))}`);
}

export function decisionLine(event: EventOf<"permission_decision">): string {
  const answers = Object.values(event.answers ?? {}).map((values) => values.join(", "));
  return `${describeDecision(event)}: ${oneLine(event.title, 100)}${answers.length > 0 ? ` → ${oneLine(answers.join("; "))}` : ""}`;
}

/** One line for an event that is worth one. A reply's text is not among them: it streams. */
export function eventLine(event: SessionEvent): { text: string; style: Style } | undefined {
  const line = (text: string, style: Style = "dim") => ({ text, style });
  switch (event.kind) {
    case "user_message":
      return line(
        `${event.by === "session" || event.by === "daemon" ? `${describeActor(event)} ` : ""}> ${promptText(event.prompt)}`,
        "bold",
      );
    case "prompt_dropped":
      return line(`· never sent: ${oneLine(promptText(event.prompt))}`);
    case "permission_decision":
      return line(`· ${decisionLine(event)}`, event.answeredBy ? "magenta" : "dim");
    case "level_changed":
      return event.change === "started"
        ? undefined
        : line(`· level ${event.policy ?? "default"}, ${event.mode}: ${event.why}`);
    case "turn_result":
      if (event.outcome === "completed") return undefined;
      return line(
        `· ${event.error?.message ?? "The turn was cancelled."}`,
        event.outcome === "cancelled" ? "dim" : "red",
      );
    case "agent_started":
      if (event.how === "new") return undefined;
      return line(event.how === "transcript" ? "· a new agent was given the transcript" : `· reopened by ${event.how}`);
    case "stopped":
      return line(`· stopped by ${describeActor(event)}`);
    case "task_suggested":
      return line(`· suggests "${oneLine(event.title)}": acpmux task accept ${event.taskId}`, "cyan");
    default:
      return undefined;
  }
}

/** Swedish writes a date the ISO way. */
export function localTime(at: number): string {
  return new Date(at).toLocaleString("sv");
}
