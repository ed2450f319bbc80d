import { Board } from "../client/board.js";
import { decideGroup, whatBecameOf } from "../client/decided.js";
import { type Group, groupsOf, otherFolders } from "../client/groups.js";
import type { Reason } from "../protocol/errors.js";
import { hasReason, someOf } from "../protocol/errors.js";
import type { Params } from "../protocol/methods/index.js";
import { freeText } from "../protocol/request-text.js";
import type { Answer, Answers, PendingRequest } from "../protocol/rows.js";
import { type CardItem, cardOf, type RequestCard } from "../transcript/request-card.js";
import { line, text } from "./ask.js";
import { answerText, cardText, itemHeading, optionText } from "./card-text.js";
import type { Cli } from "./cli.js";
import { err, indent, note, oneLine, plain } from "./output.js";
import { requestHeading } from "./show.js";

type Choice = Pick<
  Params<"_acpmux/permission_respond">,
  "optionId" | "answers" | "liftAncestors" | "remember" | "rules" | "message"
>;

const RETRIABLE: Reason[] = [
  "answers.invalid",
  "request.invalid",
  "person.wrong_passphrase",
  "full_access_off",
  "daemon.disconnected",
  "host.unreachable",
  "remote.person_required",
];

/** Shows a request and asks for the decision. `gone` aborts when it has been decided elsewhere. */
export async function decideInline(cli: Cli, request: PendingRequest, gone: AbortSignal): Promise<void> {
  const group = await groupAround(cli, request);
  const others = group.slice(1).map(({ sessionName }) => sessionName);
  note(
    `\n${requestHeading(request)}${others.length > 0 ? `, and so ${others.length > 1 ? "do" : "does"} ${someOf(others)}` : ""}`,
    "yellow",
  );
  const card = cardOf(request, otherFolders(group));
  if (card.details.length > 0) err.line(indent(cardText({ details: card.details })));
  for (;;) {
    try {
      const choice = card.items ? await askItems(card.items, gone) : await askOption(cli, group, card, gone);
      await decideGroup(cli, group, choice);
      return;
    } catch (error) {
      if (error === gone.reason || hasReason(error, "permission.already_decided", "policy_changed"))
        return note(oneLine(await whatBecameOf(await cli.client(), request), 500));
      if (!hasReason(error, ...RETRIABLE)) throw error;
      note(error.message, "red");
    }
  }
}

/** The request, and then those that are equal to it. */
async function groupAround(cli: Cli, request: PendingRequest): Promise<Group> {
  if (!request.command) return [request];
  const board = new Board();
  for (const row of (await cli.persist("_acpmux/sessions", {})).sessions) board.rows.set(row.sessionId, row);
  const { prompts } = await cli.persist("_acpmux/pending", {
    sessionId: board.path(request.sessionId)[0]?.sessionId,
    tree: true,
  });
  const others = prompts.filter(({ permissionId }) => permissionId !== request.permissionId);
  return groupsOf(board, [request, ...others])[0] ?? [request];
}

function isTall(card: RequestCard): boolean {
  const { rows, columns } = process.stderr;
  const height = cardText(card)
    .split("\n")
    .reduce((sum, text) => sum + Math.ceil((text.length + 2) / columns), 0);
  return height > rows - 10;
}

/** `n`, or `n:` and a reason. */
function readDenial(typed: string): Choice | undefined {
  const match = /^no?(?::\s*(.*))?$/is.exec(typed);
  return match ? { message: match[1] || undefined } : undefined;
}

async function askOption(cli: Cli, group: Group, card: RequestCard, gone: AbortSignal): Promise<Choice> {
  const [request] = group;
  const { sessionId } = request;
  const { options, rules: suggestedRules } = card;
  const usual = options.find(({ role, lasts }) => role === "usual" && !lasts);
  const once = usual && { optionId: usual.optionId };
  const others = options.filter((option) => option.role !== "deny" && option !== usual);
  const numbered = (word: string, allows: boolean) =>
    others
      .filter((option) => option.allows === allows)
      .map((option, index): [string, [string, Choice]] => [
        `${word} ${index + 1}`,
        [optionText(option), { optionId: option.optionId }],
      ]);
  const scopes = once && suggestedRules.length > 0 ? (["team", "project"] as const) : [];
  const choices = new Map<string, [string, Choice]>([
    ...(once ? [["y", ["allow it once", once]] as [string, [string, Choice]]] : []),
    ...scopes.map((remember): [string, [string, Choice]] => [
      remember,
      [`allow it, and from now on for this ${remember}`, { ...once, remember }],
    ]),
    ...numbered("allow", true),
    ...numbered("deny", false),
  ]);
  err.line(
    indent(
      [...choices, ["n", ['deny it; "n: a reason" tells the agent why']] as const]
        .map(
          ([word, [meaning]]) => `${word.padEnd(8)} ${group.length > 1 ? `for all ${group.length}: ` : ""}${meaning}`,
        )
        .join("\n"),
    ),
    "dim",
  );
  const choice = await line(
    `Allow it? ${isTall(card) ? `What ${request.sessionName} asks is taller than the screen: scroll up and read it all. ` : ""}Type one of those, and Enter.`,
    // Not "yes", which may be a reply to the agent.
    (typed) => choices.get(typed.toLowerCase())?.[1] ?? readDenial(typed),
    gone,
  );
  if (choice.remember) return { ...choice, rules: await editRules(suggestedRules, gone) };
  const lifts = options.find((option) => option.optionId === choice.optionId)?.lifts;
  if (!lifts || (await cli.call("_acpmux/info", { sessionId })).parent === null) return choice;
  const yesOrNo = (typed: string) => (/^(y|yes|n|no)$/i.test(typed) ? /^y/i.test(typed) : undefined);
  return {
    ...choice,
    liftAncestors: await line(
      "A parent cannot steer a child that is wider. Lift its ancestors with it? y or n",
      yesOrNo,
      gone,
    ),
  };
}

async function editRules(suggested: string[], gone: AbortSignal): Promise<string[]> {
  const rules: string[] = [];
  for (const rule of suggested)
    rules.push(
      await line("The rule to remember. Edit it, or empty it to leave it out.", (typed) => typed, gone, plain(rule)),
    );
  return rules.filter(Boolean);
}

async function askItems(items: CardItem[], gone: AbortSignal): Promise<Choice> {
  const answers: Answers = {};
  for (const item of items) {
    const values = await askItem(item, gone);
    if (!Array.isArray(values)) return values;
    if (values.length > 0) answers[item.id] = values;
  }
  return { answers };
}

async function askList(item: CardItem, gone: AbortSignal): Promise<Answer[]> {
  const values: string[] = [];
  for (let heading = itemHeading(item); ; heading = "One more, or Enter alone to go on") {
    const required = values.length === 0 && !item.optional && !item.default;
    const value = await text(heading, { secret: item.secret, required }, gone);
    if (!value) return values;
    values.push(value);
  }
}

/** Resolves with the item's answers, or with a denial of the whole request. */
async function askItem(item: CardItem, gone: AbortSignal): Promise<Answer[] | Choice> {
  const { options, multiSelect, allowsOther, secret } = item;
  const mayBeEmpty = item.optional || item.default !== undefined;
  if (options.length === 0 && multiSelect) return askList(item, gone);
  if (options.length === 0)
    return [await text(itemHeading(item), { secret, required: !mayBeEmpty }, gone)].filter(Boolean);
  err.line(
    indent([itemHeading(item), ...options.map((option, index) => `${index + 1}  ${answerText(option)}`)].join("\n")),
  );
  const read = (typed: string) => {
    if (typed === "") return mayBeEmpty ? [] : undefined;
    if (allowsOther && /^:\s*\S/.test(typed)) return [freeText(item, typed.slice(1).trim())];
    const ids = typed.split(/[\s,]+/).map((word) => (/^\d+$/.test(word) ? options[Number(word) - 1]?.id : undefined));
    return ids.every((id) => id !== undefined) && (multiSelect || ids.length === 1) ? ids : readDenial(typed);
  };
  return line(
    `Type ${multiSelect ? "numbers" : "a number"}${allowsOther ? ', ": your own answer"' : ""}, or n to decline.${item.default ? " Enter alone takes the default." : ""}`,
    read,
    gone,
  );
}
