/** The words for the daemon's own events. Every front end shows these, and only chooses how they look. */

import { describeActor, type EventOf, promptText, type SessionEvent } from "../protocol/events.js";
import { RULE_LISTS } from "../protocol/levels.js";
import { shortfallOf } from "../protocol/states.js";

export interface Notice {
  text: string;
  tone: "quiet" | "attention" | "problem";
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
    case "agent_started":
      if (event.how === "new") return undefined;
      return notice(event.how === "transcript" ? "A new agent was given the transcript" : `Reopened by ${event.how}`);
    case "stopped":
      return notice(`Stopped by ${describeActor(event)}`);
    case "task_suggested":
      return notice(`Suggested the task "${event.title}": \`acpmux task accept ${event.taskId}\``, "attention");
    default:
      return undefined;
  }
}

export function describeDecision(decision: EventOf<"permission_decision">): string {
  const verb = { allowed: "Allowed", denied: "Denied", answered: "Answered", cancelled: "Withdrawn" }[decision.outcome];
  const who = describeActor({ ...decision, bySession: decision.answeredBy });
  return `${verb} by ${who}${decision.because ? ` (${decision.because})` : ""}`;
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
  const level = [event.policy ?? "the default policy", `mode ${event.mode ?? "(its own)"}`, ...rules].join(", ");
  if (event.change === "started") return `Started by ${describeActor(event)} at ${level}: ${event.why}`;
  const author = event.why.endsWith(describeActor(event)) ? "" : `, by ${describeActor(event)}`;
  return `${event.change === "put_back" ? "Put back to" : "Now"} ${level}: ${event.why}${author}`;
}
