import { hasReason } from "../protocol/errors.js";
import type { Params } from "../protocol/methods/index.js";
import { describeOption } from "../protocol/request-text.js";
import type { Answers, Item, PendingRequest } from "../protocol/rows.js";
import { confirm, select, selectMany, text } from "./ask.js";
import type { Cli } from "./cli.js";
import { err, indent, note, oneLine, plain } from "./output.js";
import { requestDetails } from "./request-details.js";
import { requestHeading } from "./show.js";

type Choice = Pick<Params<"_acpmux/permission_respond">, "optionId" | "answers" | "liftAncestors">;

/** No id of an option or an item looks like these. */
const OTHER = "\0other";
const DENY = "\0deny";

/** Shows a request and asks for the decision. `gone` aborts when it has been decided elsewhere. */
export async function decideInline(cli: Cli, request: PendingRequest, gone: AbortSignal): Promise<void> {
  const { sessionId, permissionId } = request;
  note(`\n${requestHeading(request)}`, "yellow");
  if (request.kind !== "question" || !request.items) err.line(indent(requestDetails({ ...request, items: undefined })));
  for (;;) {
    try {
      const choice = request.items ? await askItems(request.items, gone) : await askOption(cli, request, gone);
      await cli.call("_acpmux/permission_respond", { sessionId, permissionId, ...choice });
      return;
    } catch (error) {
      if (error === gone.reason || hasReason(error, "permission.already_decided", "policy_changed")) {
        return note("That was decided elsewhere.");
      }
      const retriable = [
        "answers.invalid",
        "person.wrong_passphrase",
        "full_access_off",
        "daemon.disconnected",
        "host.unreachable",
        "remote.person_required",
      ] as const;
      if (!hasReason(error, ...retriable)) throw error;
      note(error.message, "red");
    }
  }
}

async function askOption(
  cli: Cli,
  { options = [], sessionId, kind }: PendingRequest,
  gone: AbortSignal,
): Promise<Choice> {
  const allows = options.filter((option) => option.kind.startsWith("allow"));
  const [only] = allows;
  if (only && allows.length === 1 && !only.lifts && (only.kind === "allow_once" || kind === "trust")) {
    return (await confirm(kind === "trust" ? "Trust it?" : "Allow it?", false, gone))
      ? { optionId: only.optionId }
      : {};
  }
  const choices = allows.map((option) => ({ value: option.optionId, label: oneLine(describeOption(option)) }));
  const initial = allows.find((option) => option.kind === "allow_once")?.optionId ?? DENY;
  const optionId = await select("Allow it?", [...choices, { value: DENY, label: "No" }], gone, initial);
  if (optionId === DENY) return {};
  const lifts = options.find((option) => option.optionId === optionId)?.lifts;
  if (!lifts || (await cli.call("_acpmux/info", { sessionId })).parent === null) return { optionId };
  const message = "A parent cannot steer a child that is wider. Lift its ancestors with it?";
  return { optionId, liftAncestors: await confirm(message, false, gone) };
}

async function askItems(items: Item[], gone: AbortSignal): Promise<Choice> {
  const answers: Answers = {};
  for (const item of items) {
    const values = await askItem(item, gone);
    if (values.includes(DENY)) return {};
    if (values.length > 0) answers[item.id] = values;
  }
  return { answers };
}

async function askItem(item: Item, gone: AbortSignal): Promise<string[]> {
  const message = plain(item.header ? `${item.header}: ${item.prompt}` : item.prompt);
  const typed = async () =>
    [await text(message, { secret: item.secret, required: !item.optional }, gone)].filter(Boolean);
  if (item.options.length === 0) return typed();
  const choices = [
    ...item.options.map(({ id, label, detail }) => ({
      value: id,
      label: oneLine(label),
      hint: detail && oneLine(detail),
    })),
    ...(item.allowsOther ? [{ value: OTHER, label: "Something else…" }] : []),
    { value: DENY, label: "Decline to answer" },
  ];
  const picked = item.multiSelect
    ? await selectMany(message, choices, !item.optional, gone)
    : [await select(message, item.optional ? [...choices, { value: "", label: "Leave it out" }] : choices, gone)];
  return [...picked.filter((value) => value && value !== OTHER), ...(picked.includes(OTHER) ? await typed() : [])];
}
