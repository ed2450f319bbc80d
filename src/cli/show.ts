/** Events, and the prompts among them, as single lines. */

import { describeActor, describeDecision, type EventOf, promptText, type SessionEvent } from "../protocol/events.js";
import { decideCommand } from "../protocol/prompt-text.js";
import type { PendingPrompt } from "../protocol/rows.js";
import { oneLine, type Style } from "./output.js";

export function promptHeading({ sessionName, kind }: PendingPrompt): string {
  return `${sessionName} waits on ${kind === "trust" ? "trust" : `a ${kind}`}`;
}

export function howToDecide(prompt: PendingPrompt): string {
  const { sessionName, permissionId, items } = prompt;
  const answers = items?.map(({ id }) => ` ${id}=…`).join("") ?? "";
  return `\`${decideCommand(sessionName, prompt)}${answers}\` or \`acpmux deny ${sessionName} ${permissionId}\``;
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
