/** Written from Grok's documented shapes, and not run against it. */

import { dig, isObject, type JsonObject, listAt, textAt } from "../protocol/json.js";
import { type Ask, approvesPlan, PLAN_OPTIONS, question, toItems } from "./ask.js";
import type { Family } from "./family.js";
import { GROK_NEEDS } from "./sandbox-needs.js";

export const grok: Family = {
  name: "grok",
  // Grok is reported to have a mode `ask` too. What that allows is not documented, so it stays unlisted.
  modes: { asking: ["default"], edits: [], auto: [], full: ["always-approve"], toggles: ["plan"] },
  settingsFiles: [".grok"],
  shellMarkers: [],
  argv: ["grok", "agent", "stdio"],
  signIn: { args: ["login"] },
  authMethod: "cached_token",
  sandbox: GROK_NEEDS,
  launch: () => ({ env: { GROK_ASK_USER_QUESTION: "1" } }),

  read({ method, params: given }) {
    const params = isObject(given.params) && typeof given.method === "string" ? given.params : given;
    const name = method.replace(/^_/, "");
    if (name === "x.ai/ask_user_question") return readQuestion(params);
    return name === "x.ai/exit_plan_mode" ? readPlan(params) : undefined;
  },
};

function readQuestion(params: JsonObject): Ask {
  const drafts = listAt(params, "questions").map((asked) => ({
    prompt: textAt(asked, "question"),
    options: listAt(asked, "options").map((option) => ({
      label: textAt(option, "label"),
      detail: textAt(option, "description"),
    })),
    multiSelect: dig(asked, "multiSelect") === true,
    allowsOther: true,
  }));
  // Answers go back keyed by the question's text, so two alike could not both be answered.
  const items = new Set(drafts.map(({ prompt }) => prompt)).size === drafts.length ? toItems(drafts) : undefined;
  return question("question", items, (decision) => {
    if (decision.kind !== "answers" || !items) return { outcome: "cancelled" };
    const answered = items.map(({ prompt, options }, index) => {
      const { options: chosen = [], text = [] } = decision.picked[index] ?? {};
      return { prompt, labels: chosen.map((position) => options[position]?.label), notes: text.join(", ") };
    });
    const answers = answered.map(({ prompt, labels, notes }) => [prompt, notes ? [...labels, "Other"] : labels]);
    const annotations = answered.flatMap(({ prompt, notes }) => (notes ? [[prompt, { notes }]] : []));
    return {
      outcome: "accepted",
      answers: Object.fromEntries(answers),
      annotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
    };
  });
}

function readPlan(params: JsonObject): Ask {
  return {
    kind: "plan",
    answerability: "never",
    title: "Approve this plan?",
    plan: textAt(params, "planContent"),
    options: PLAN_OPTIONS,
    // Not `abandoned`, which would leave plan mode.
    reply: (decision) => ({
      outcome: approvesPlan(decision) ? "approved" : "cancelled",
      feedback: "message" in decision ? decision.message : undefined,
    }),
    takesReason: true,
  };
}
