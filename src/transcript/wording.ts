/** The words for the daemon's own events. Every front end shows these, and only chooses how they look. */

import { budgetText } from "../protocol/budgets.js";
import { someOf } from "../protocol/errors.js";
import { describeActor, type EventOf, promptText, type RewindPoint, type SessionEvent } from "../protocol/events.js";
import { RULE_LISTS } from "../protocol/levels.js";
import { clockTime, counted, sandboxText } from "../protocol/row-text.js";
import type { Landed } from "../protocol/rows.js";
import { shortfallOf } from "../protocol/states.js";
import { checkText, REPORT_WORDS, reportText, verdictLine } from "./evidence-text.js";

export interface Notice {
  text: string;
  tone: "quiet" | "attention" | "problem";
  /** A command's output, to show under it. */
  detail?: string;
}

/** Undefined for an event that is not worth a line, or that has a look of its own: a prompt, a plan. */
export function noticeOf(event: SessionEvent): Notice | undefined {
  const notice = (text: string, tone: Notice["tone"] = "quiet") => ({ text, tone });
  switch (event.kind) {
    case "prompt_dropped":
      return notice(`Never sent: ${promptText(event.prompt)}`);
    case "permission_decision":
      return notice(decisionLine(event), event.answeredBy ? "attention" : "quiet");
    case "level_changed":
      return notice(levelLine(event));
    case "turn_result":
      if (shortfallOf(event) === "refused") return notice("The model refused to go on.", "problem");
      if (shortfallOf(event)) return notice("The turn was cut off at a limit, before its work was done.", "problem");
      if (event.outcome === "completed") return undefined;
      return notice(
        event.error?.message ?? "The turn was cancelled.",
        event.outcome === "cancelled" ? "quiet" : "problem",
      );
    case "turn_paused":
      return notice(`Paused${event.until ? ` until ${clockTime(event.until)}` : ""}: ${event.message}`, "attention");
    case "budget_changed":
      return notice(
        `${event.budget ? `Budget set to ${budgetText(event.budget)}` : "Budget removed"} by ${describeActor(event)}`,
      );
    case "agent_started":
      if (event.how === "new") return undefined;
      return notice(event.how === "transcript" ? "A new agent was given the transcript" : `Reopened by ${event.how}`);
    case "fell_back":
      return notice(fallbackLine(event), "attention");
    case "rewound": {
      const what = event.files ? "Files and conversation" : "The conversation, but no file,";
      return notice(`${what} rewound to ${pointText(event)}, by ${describeActor(event)}`, "attention");
    }
    case "rewind_failed":
      return notice(event.message, "problem");
    case "stopped":
      return notice(`Stopped by ${describeActor(event)}`);
    case "chore": {
      const what = `${event.chore === "setup" ? "Setup" : "Check"} ${event.status}${event.place ? ` ${event.place}` : ""}: ${event.command}`;
      return { ...notice(what, event.status === "failed" ? "problem" : "quiet"), detail: event.output };
    }
    case "landed":
      return notice(`${landedLine(event)}, by ${describeActor(event)}`, "attention");
    case "land_failed":
      return notice(`Not ${event.undo ? "undone" : "landed"}: ${event.message.split("\n", 1)[0]}`, "problem");
    case "undone":
      return notice(`${undoneLine(event)}, by ${describeActor(event)}`, "attention");
    case "reported":
      return { ...notice(`Reported: ${REPORT_WORDS[event.status]}`, "attention"), detail: reportText(event) };
    case "reviewed":
      return {
        ...notice(verdictLine(event), event.status === "reject" ? "problem" : "attention"),
        detail: event.summary,
      };
    case "synced": {
      const merged = `Merged ${event.target} into its checkout, by ${describeActor(event)}`;
      const { conflicts } = event;
      return conflicts.length > 0
        ? notice(`${merged}, with conflicts in ${someOf(conflicts)}`, "attention")
        : notice(merged);
    }
    case "ticket_blocked":
      return notice(`Blocked: ${event.why}`, "problem");
    case "network_refused":
      return notice(`The sandbox refused ${event.host}: ${event.why}`, "attention");
    case "warning":
      return notice(event.text, "problem");
    case "task_suggested":
      return notice(`Suggested the task "${event.title}": \`acpmux task accept ${event.taskId}\``, "attention");
    default:
      return undefined;
  }
}

export function stepText({ status, text }: { status: string; text: string }): string {
  return `${status === "completed" ? "✓" : status === "in_progress" ? "▸" : "○"} ${text}`;
}

export function pointText({ turn, beforeRewind }: RewindPoint): string {
  if (turn === undefined) return `just before rewind ${beforeRewind}`;
  return turn === 0 ? "the start" : `the end of turn ${turn}`;
}

export function fallbackLine({ from, to, at }: { from: string; to: string; at: number }): string {
  return `Fell back from ${from} to ${to} at ${clockTime(at)}, as its quota was spent`;
}

export function landedLine(landed: Landed): string {
  const { commit, target, files, url } = landed;
  if (files === 0) return `Nothing to land: ${target} has all of its work`;
  const what = `${counted(files, "file")} ${url ? `for ${target}: ${url}` : `on ${target} as ${commit.slice(0, 8)}`}`;
  return `${url ? "Proposed" : "Landed"} ${what} (${checkText(landed)})`;
}

export function undoneLine(undone: Landed): string {
  const { commit, target, files } = undone;
  if (files === 0) return `Nothing to undo: its latest land is no longer on ${target}`;
  return `Undid ${counted(files, "file")} on ${target} as ${commit.slice(0, 8)} (${checkText(undone)})`;
}

export function describeDecision(decision: EventOf<"permission_decision">): string {
  const verb = { allowed: "Allowed", denied: "Denied", answered: "Answered", cancelled: "Withdrawn" }[decision.outcome];
  const remembered = decision.remembered
    ? `, who remembered ${decision.remembered.rules.join(", ")} for the ${decision.remembered.scope}`
    : "";
  const who = describeActor({ ...decision, bySession: decision.answeredBy });
  return `${verb} by ${who}${decision.because ? ` (${decision.because})` : ""}${remembered}${decision.message ? ` ("${decision.message}")` : ""}`;
}

export function decisionLine(event: EventOf<"permission_decision">): string {
  const answers = Object.values(event.answers ?? {}).map((values) => values.join(", "));
  const title = event.title.length > 100 ? `${event.title.slice(0, 99)}…` : event.title;
  return `${describeDecision(event)}: ${title}${answers.length > 0 ? ` → ${answers.join("; ")}` : ""}`;
}

function levelLine(event: EventOf<"level_changed">): string {
  const rules = RULE_LISTS.flatMap((list) =>
    event.rules?.[list].length ? `${list} ${event.rules[list].join(", ")}` : [],
  );
  const level = [
    event.policy ?? "the default policy",
    `mode ${event.mode ?? "(its own)"}`,
    ...rules,
    ...(event.sandbox ? [sandboxText(event.sandbox)] : []),
  ].join(", ");
  if (event.change === "started") return `Started by ${describeActor(event)} at ${level}: ${event.why}`;
  const author = event.why.endsWith(describeActor(event)) ? "" : `, by ${describeActor(event)}`;
  return `${event.change === "put_back" ? "Put back to" : "Now"} ${level}: ${event.why}${author}`;
}
