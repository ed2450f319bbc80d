/** A request's items as an ACP form, and the filled-in form as answers. */

import { type JsonObject, listAt, textAt } from "../protocol/json.js";
import type { Answers, Item } from "../protocol/rows.js";

export function formFor(items: Item[]): JsonObject {
  const fields = items.flatMap(({ id, header, prompt, options, multiSelect, allowsOther }): [string, JsonObject][] => {
    const labels = { title: header ?? prompt, description: header && prompt };
    const choices = options.map((option) => ({ const: option.id, title: option.label, description: option.detail }));
    if (options.length === 0) return [[id, { type: "string", ...labels }]];
    const select = multiSelect ? { type: "array", items: { anyOf: choices } } : { type: "string", oneOf: choices };
    const other: [string, JsonObject][] = allowsOther
      ? [[`${id}_other`, { type: "string", title: "Or your own answer" }]]
      : [];
    return [[id, { ...select, ...labels }], ...other];
  });
  const required = items
    .filter((item) => !item.optional && !(item.allowsOther && item.options.length > 0))
    .map(({ id }) => id);
  return { type: "object", properties: Object.fromEntries(fields), required };
}

export function answersFrom(items: Item[], content: unknown): Answers {
  const entries = items.flatMap(({ id, multiSelect }) => {
    const text = textAt(content, `${id}_other`);
    const picked = [textAt(content, id), ...listAt(content, id)].filter(
      (value) => typeof value === "string" && value.trim() !== "",
    );
    const values = [...(text?.trim() ? [{ text }] : []), ...picked];
    return values.length === 0 ? [] : [[id, multiSelect ? values : values[0]]];
  });
  return Object.fromEntries(entries);
}
