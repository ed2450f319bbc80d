/** Who may settle a prompt, and how. */

import { AcpmuxError } from "../protocol/errors.js";
import type { By } from "../protocol/events.js";
import { decideCommand, optionLasts } from "../protocol/prompt-text.js";
import type { PendingPrompt, PromptOption } from "../protocol/rows.js";
import { assertNotWider, assertReaches, personRequired } from "./actors.js";
import type { Verdict } from "./judge.js";
import type { Actor, Standing, World } from "./standing.js";

/** Which setting lets an ancestor answer, as the harness's family read the request. */
export type Answerability = "never" | "question" | "codex-question";

export function isAnswerable(answerability: Answerability, { settings }: World): boolean {
  return (
    answerability === "question" ||
    (answerability === "codex-question" && settings["agents.subsessions.answerCodexQuestions"])
  );
}

export interface Attempt {
  actor: Actor;
  /** Whether the connection is the opener of the asking session. */
  opener: boolean;
  asker: Standing;
  prompt: Pick<PendingPrompt, "permissionId" | "kind" | "answerable">;
  answerability: Answerability;
  /** What the policy and the rules say of the prompt now. */
  verdict: Verdict;
  choice: { kind: "option"; option: PromptOption } | { kind: "answers" } | { kind: "deny" };
  /** The request carried an `answeredBy` of its own. */
  claimsAuthor: boolean;
}

/** Returns who the record names, or throws the refusal. */
export function authorizeDecision(attempt: Attempt, world: World): By {
  const { actor, asker, choice, verdict } = attempt;
  if (attempt.claimsAuthor && actor.kind !== "person") throw personRequired("Saying who answered (answeredBy)");
  const by = actor.kind === "session" ? authorizeAncestor(attempt, world) : authorizeClient(attempt);
  if (verdict.action === "deny" && !denies(choice)) throw policyChanged(asker.name, verdict.because);
  return by;
}

function denies(choice: Attempt["choice"]): boolean {
  return choice.kind === "deny" || (choice.kind === "option" && choice.option.kind.startsWith("reject"));
}

function lasts(choice: Attempt["choice"]): boolean {
  return choice.kind === "option" && optionLasts(choice.option);
}

/** Who a client that is not a session would decide as, or undefined if it may not make this choice. */
export function mayChoose({
  actor,
  opener,
  prompt,
  choice,
}: Pick<Attempt, "actor" | "opener" | "prompt" | "choice">): By | undefined {
  if (actor.kind === "person") return "person";
  if (actor.kind === "remote") return lasts(choice) ? undefined : "remote";
  if (opener && !lasts(choice) && prompt.kind !== "trust") return "opener";
  return actor.kind === "local" && denies(choice) && !lasts(choice) ? "local" : undefined;
}

function authorizeClient(attempt: Attempt): By {
  const { asker, prompt, choice } = attempt;
  const by = mayChoose(attempt);
  if (by) return by;
  const what =
    lasts(choice) && prompt.kind !== "trust" ? "An option that lasts" : `Deciding ${asker.name}'s ${prompt.kind}`;
  throw personRequired(what, decideCommand(asker.name, prompt));
}

function authorizeAncestor({ actor, asker, prompt, answerability, choice }: Attempt, world: World): By {
  const command = decideCommand(asker.name, prompt);
  if (choice.kind !== "answers") throw personRequired(`Allowing or denying ${asker.name}'s ${prompt.kind}`, command);
  assertReaches(actor, asker);
  if (prompt.kind !== "question" || !prompt.answerable || !isAnswerable(answerability, world)) {
    throw new AcpmuxError(
      "subsessions.not_a_question",
      `${asker.name} is waiting on a ${prompt.kind} that only the person can decide, and it stays pending. Tell the ` +
        `user, who decides it with \`${command}\` or in the dashboard.`,
    );
  }
  if (!world.settings["agents.subsessions.answerQuestions"]) {
    throw new AcpmuxError(
      "subsessions.answers_off",
      `Sessions may not answer their sub-sessions' questions. Tell the user what ${asker.name} asks: they can run ` +
        `\`${command}\`, or turn on agents.subsessions.answerQuestions.`,
    );
  }
  assertNotWider(actor, asker, world);
  return "session";
}

export function policyChanged(name: string, because: string): AcpmuxError {
  return new AcpmuxError(
    "policy_changed",
    `${name}'s request is refused by ${because}. The person can change that with \`acpmux session set\` or ` +
      "`acpmux session rules`.",
  );
}
