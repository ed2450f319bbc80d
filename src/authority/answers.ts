/** The one check that every answer passes, whoever gives it. */

import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import type { Answer, Answers, Item } from "../protocol/rows.js";

/** One item's answer: positions in its options, and any free text. */
export interface Picked {
  options: number[];
  text: string[];
}

/**
 * Returns what was picked for each item, in order. `masked` is the same items as another session reads them, whose
 * prompts and labels work as well as the real ones. Refusals quote only those.
 */
export function checkAnswers(items: Item[], masked: Item[], answers: Answers): Picked[] {
  const entries = Object.entries(answers);
  if (entries.length > LIMITS.answerItems) throw invalid(`Give at most ${LIMITS.answerItems} answers.`);
  const given = new Map<number, Answer[]>();
  for (const [key, value] of entries) {
    const byId = items.findIndex((item) => item.id === key);
    const index =
      byId >= 0
        ? byId
        : onlyMatch(
            key,
            items.map((item) => item.prompt),
            masked.map((item) => item.prompt),
          );
    if (index < 0)
      throw invalid(`No one item is called "${key.slice(0, 80)}". The items are ${masked.map(describe).join("; ")}.`);
    if (given.has(index)) throw invalid(`${items[index]?.id} is answered twice. Answer each item once.`);
    given.set(index, [value].flat());
  }
  return items.map((item, index) => pick(item, masked[index] ?? item, given.get(index)));
}

function pick(item: Item, shown: Item, given: Answer[] | undefined): Picked {
  const values = given ?? item.default;
  const refuse = (problem: string) => invalid(`${describe(shown)} ${problem}.`);
  const picked: Picked = { options: [], text: [] };
  // An empty list is how an optional item's default is turned down.
  if (!values?.length && item.optional) return picked;
  if (!values?.length) throw refuse("needs an answer");
  if (values.length > LIMITS.answerValues) throw refuse(`takes at most ${LIMITS.answerValues} values`);
  if (values.length > 1 && !item.multiSelect) throw refuse("takes one value");
  for (const answer of values) {
    const value = typeof answer === "string" ? answer : answer.text;
    if (value.trim() === "") throw refuse("cannot be answered with a blank");
    if (new TextEncoder().encode(value).length > LIMITS.answerValueBytes) {
      throw refuse(`takes at most ${LIMITS.answerValueBytes} bytes a value`);
    }
    const byId = item.options.findIndex((option) => option.id === value);
    const index = typeof answer !== "string" ? -1 : byId >= 0 ? byId : onlyMatch(value, labels(item), labels(shown));
    if (index < 0 && value === answer && labels(shown).includes(value))
      throw refuse("has several options with that label; give an id");
    if (index < 0 && !item.allowsOther) throw refuse("takes only one of its options");
    if (index < 0) picked.text.push(value);
    else if (!picked.options.includes(index)) picked.options.push(index);
  }
  return picked;
}

/** Masking can make two texts equal, and then neither is meant. */
function onlyMatch(text: string, ...spellings: string[][]): number {
  const list = spellings.find((candidates) => candidates.includes(text));
  return list && list.indexOf(text) === list.lastIndexOf(text) ? list.indexOf(text) : -1;
}

function labels(item: Item): string[] {
  return item.options.map((option) => option.label);
}

function describe(item: Item): string {
  const options = item.options.map((option) => `${option.id} ${option.label}`).join(", ");
  return `${item.id} "${item.prompt.slice(0, 200)}"${options ? ` (options: ${options})` : ""}`;
}

function invalid(message: string): AcpmuxError {
  return new AcpmuxError("answers.invalid", message);
}
