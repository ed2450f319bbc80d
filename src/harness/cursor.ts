/** Written from Cursor's documented shapes, and not run against it. */

import { dig, type JsonObject, listAt, textAt } from "../protocol/json.js";
import { type Ask, approvesPlan, PLAN_OPTIONS, question, toItems } from "./ask.js";
import type { Family } from "./family.js";
import { CURSOR_NEEDS } from "./sandbox-needs.js";

export const cursor: Family = {
  name: "cursor",
  // Cursor's `ask` is a read-only chat, not asking first, and `agent` is not known to ask before it edits.
  modes: { asking: [], edits: [], auto: [], full: ["agent"], toggles: ["plan", "ask"] },
  settingsFiles: [".cursor"],
  shellMarkers: ["CURSOR_AGENT"],
  argv: ["cursor-agent", "acp"],
  signIn: { args: ["login"] },
  sandbox: CURSOR_NEEDS,

  read({ method, params }) {
    if (method === "cursor/ask_question") return readQuestion(params);
    return method === "cursor/create_plan" ? readPlan(params) : undefined;
  },
};

function readQuestion(params: JsonObject): Ask {
  const questions = listAt(params, "questions");
  const items = toItems(
    questions.map((asked) => ({
      header: textAt(params, "title"),
      prompt: textAt(asked, "id") && textAt(asked, "prompt"),
      options: listAt(asked, "options").map((option) => ({ label: textAt(option, "id") && textAt(option, "label") })),
      multiSelect: dig(asked, "allowMultiple") === true,
      allowsOther: false,
    })),
  );
  return question("question", items, (decision) => {
    if (decision.kind !== "answers")
      return { outcome: { outcome: decision.kind === "cancel" ? "cancelled" : "skipped" } };
    const answers = questions.map((asked, index) => ({
      questionId: textAt(asked, "id"),
      selectedOptionIds: decision.picked[index]?.options.map((position) =>
        textAt(listAt(asked, "options")[position], "id"),
      ),
    }));
    return { outcome: { outcome: "answered", answers } };
  });
}

function readPlan(params: JsonObject): Ask {
  const todos = listAt(params, "todos").flatMap((todo) => textAt(todo, "content") ?? []);
  const parts = [textAt(params, "overview"), textAt(params, "plan"), todos.map((todo) => `- ${todo}`).join("\n")];
  return {
    kind: "plan",
    answerability: "never",
    title: textAt(params, "name") || "Approve this plan?",
    plan: parts.filter(Boolean).join("\n\n"),
    options: PLAN_OPTIONS,
    reply: (decision) => ({
      outcome: { outcome: approvesPlan(decision) ? "accepted" : decision.kind === "cancel" ? "cancelled" : "rejected" },
    }),
  };
}
