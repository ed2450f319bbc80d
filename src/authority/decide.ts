/** Who may settle a request, and how. */

import { AcpmuxError } from "../protocol/errors.js";
import type { By } from "../protocol/events.js";
import { decideCommand, optionLasts } from "../protocol/request-text.js";
import type { PendingRequest, RequestKind, RequestOption } from "../protocol/rows.js";
import { assertNotWider, assertReaches, isOpener, personRequired } from "./actors.js";
import type { Verdict } from "./judge.js";
import type { Actor, Settings, Standing } from "./standing.js";

/** Which setting lets an ancestor answer, as the harness's family read the request. */
export type Answerability = "never" | "question" | "codex-question";

export function isAnswerable(answerability: Answerability, settings: Settings): boolean {
  return (
    answerability === "question" ||
    (answerability === "codex-question" && settings["agents.subsessions.answerCodexQuestions"])
  );
}

export interface Attempt {
  actor: Actor;

  asker: Standing;
  request: Pick<PendingRequest, "permissionId" | "kind" | "answerable">;
  answerability: Answerability;
  /** What the policy and the rules say of the request now. */
  verdict: Verdict;
  choice: { kind: "option"; option: RequestOption } | { kind: "answers" } | { kind: "deny" };
  /** The request carried an `answeredBy` of its own. */
  claimsAuthor: boolean;
  remembers?: boolean;
}

/** Returns who the record names, or throws the refusal. */
export function authorizeDecision(attempt: Attempt, settings: Settings): By {
  const { actor, asker, choice, verdict } = attempt;
  if (attempt.claimsAuthor && actor.kind !== "person") throw personRequired("Saying who answered (answeredBy)");
  const by = actor.kind === "session" ? authorizeAncestor(attempt, settings) : authorizeClient(attempt, settings);
  if (attempt.remembers && by !== "person")
    throw personRequired("Remembering a decision", `${decideCommand(asker.name, attempt.request)} --remember team`);
  if (verdict.action === "deny" && !denies(choice)) throw policyChanged(asker.name, verdict.because);
  return by;
}

/** To allow one of these is a grant that outlasts the request. */
const FOR_THE_PERSON: RequestKind[] = ["trust", "network", "budget"];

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
  request,
  choice,
}: Pick<Attempt, "actor" | "request" | "choice"> & { opener: boolean }): By | undefined {
  if (actor.kind === "person") return "person";
  if (actor.kind === "remote") return lasts(choice) ? undefined : "remote";
  if (opener && !lasts(choice) && !FOR_THE_PERSON.includes(request.kind)) return "opener";
  return actor.kind === "local" && denies(choice) && !lasts(choice) ? "local" : undefined;
}

function authorizeClient({ actor, asker, request, choice }: Attempt, settings: Settings): By {
  const by = mayChoose({ actor, opener: isOpener(actor, asker, settings), request, choice });
  if (by) return by;
  const what =
    lasts(choice) && request.kind !== "trust" ? "An option that lasts" : `Deciding ${asker.name}'s ${request.kind}`;
  throw personRequired(what, decideCommand(asker.name, request));
}

function authorizeAncestor({ actor, asker, request, answerability, choice }: Attempt, settings: Settings): By {
  const command = decideCommand(asker.name, request);
  if (choice.kind !== "answers") throw personRequired(`Allowing or denying ${asker.name}'s ${request.kind}`, command);
  assertReaches(actor, asker);
  if (request.kind !== "question" || !request.answerable || !isAnswerable(answerability, settings)) {
    throw new AcpmuxError(
      "subsessions.not_a_question",
      `${asker.name} is waiting on a ${request.kind} that only the person can decide, and it stays pending. Tell the ` +
        `user, who decides it with \`${command}\` or in the dashboard.`,
    );
  }
  if (!settings["agents.subsessions.answerQuestions"]) {
    throw new AcpmuxError(
      "subsessions.answers_off",
      `Sessions may not answer their sub-sessions' questions. Tell the user what ${asker.name} asks: they can run ` +
        `\`${command}\`, or turn on agents.subsessions.answerQuestions.`,
    );
  }
  assertNotWider(actor, asker, settings);
  return "session";
}

export function policyChanged(name: string, because: string): AcpmuxError {
  return new AcpmuxError(
    "policy_changed",
    `${name}'s request is refused by ${because}. The person can change that with \`acpmux session set\` or ` +
      "`acpmux session rules`.",
  );
}
