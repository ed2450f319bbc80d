import { diffsOf } from "../protocol/diff-text.js";
import { dig, listAt, textAt } from "../protocol/json.js";
import { describeOption, revealHidden } from "../protocol/request-text.js";
import type { PendingRequest } from "../protocol/rows.js";
import { oneLine, plain } from "./output.js";

/** All that a person needs in order to decide: the whole command, diff, plan or question. */
export function requestDetails({
  command,
  cwd,
  url,
  toolCall,
  plan,
  items,
  title,
  kind,
  note,
}: PendingRequest): string {
  const diffs = diffsOf(toolCall);
  const input = dig(toolCall, "rawInput");
  const showsInput = kind === "permission" && !command && diffs.length === 0 && Object.keys(input ?? {}).length > 0;
  const parts = [
    command ? `$ ${revealHidden(command)}` : kind !== "question" && revealHidden(title),
    cwd && `in ${revealHidden(cwd)}`,
    url && `It wants you to open ${revealHidden(url)}`,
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
        item.hint,
        item.default && `default ${item.default.join(", ")}`,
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

export function optionLines({ options = [] }: PendingRequest): string[] {
  return options.map((option) => `--option ${oneLine(option.optionId)}: ${oneLine(describeOption(option))}`);
}
