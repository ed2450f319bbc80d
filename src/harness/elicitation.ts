import type { Picked } from "../authority/answers.js";
import { AcpmuxError } from "../protocol/errors.js";
import { dig, isObject, type JsonObject, listAt, numberAt, textAt } from "../protocol/json.js";
import { type Ask, type Decision, type ItemDraft, toItems } from "./ask.js";

export const ELICITATION = "elicitation/create";

export interface Field {
  key: string;
  schema: unknown;
  choices: { value: unknown; label: string | undefined; detail?: string }[];
  many: boolean;
}

export function fieldsOf(params: JsonObject): Field[] {
  const properties = dig(params, "requestedSchema", "properties");
  return Object.entries(isObject(properties) ? properties : {}).map(([key, schema]) => {
    const many = dig(schema, "type") === "array";
    return { key, schema, many, choices: choicesOf(many ? dig(schema, "items") : schema) };
  });
}

function choicesOf(schema: unknown): Field["choices"] {
  if (dig(schema, "type") === "boolean") {
    return [
      { value: true, label: "Yes" },
      { value: false, label: "No" },
    ];
  }
  const titled = [...listAt(schema, "oneOf"), ...listAt(schema, "anyOf")].map((choice) => ({
    value: dig(choice, "const"),
    label: textAt(choice, "title") ?? textAt(choice, "const"),
    detail: textAt(choice, "description"),
  }));
  return [...titled, ...listAt(schema, "enum").map((value) => ({ value, label: String(value) }))];
}

export function chosenValues(field: Field, picked: Picked): unknown[] {
  return picked.options.map((index) => field.choices[index]?.value);
}

/** `entries` turns one field's answer into entries of the form's content. */
export function elicitationReply(fields: Field[], entries: (field: Field, picked: Picked) => [string, unknown][]) {
  return (decision: Decision): unknown => {
    if (decision.kind === "cancel") return { action: "cancel" };
    if (decision.kind === "deny" || (decision.kind === "option" && decision.optionId !== "accept")) {
      return { action: "decline" };
    }
    const picked = decision.kind === "answers" ? decision.picked : [];
    const content = fields.flatMap((field, index) => (picked[index] ? entries(field, picked[index]) : []));
    return { action: "accept", content: Object.fromEntries(content) };
  };
}

/** Any elicitation that is not a family's own question. An MCP server may have written it, so it is the person's. */
export function readForm(params: JsonObject): Ask {
  const fields = fieldsOf(params);
  const required = listAt(params, "requestedSchema", "required");
  const drafts = fields.map(
    ({ key, schema, choices, many }): ItemDraft => ({
      header: textAt(schema, "description") && textAt(schema, "title"),
      prompt: textAt(schema, "description") || textAt(schema, "title") || key,
      options: choices,
      multiSelect: many,
      allowsOther: choices.length === 0,
      optional: !required.includes(key),
    }),
  );
  const confirmation = params.mode === "form" && fields.length === 0;
  return {
    kind: "form",
    answerability: "never",
    title: textAt(params, "message") || "A form",
    items: toItems(drafts),
    options: confirmation
      ? [
          { optionId: "accept", name: "Accept", kind: "allow_once" },
          { optionId: "decline", name: "Decline", kind: "reject_once" },
        ]
      : undefined,
    reply: elicitationReply(fields, (field, picked) => {
      const values = [...chosenValues(field, picked), ...picked.text.map((text) => typed(field, text))];
      return values.length === 0 ? [] : [[field.key, field.many ? values : values[0]]];
    }),
  };
}

function typed({ key, schema }: Field, text: string): string | number {
  const type = dig(schema, "type");
  if (type !== "number" && type !== "integer") return text;
  const value = Number(text);
  const minimum = numberAt(schema, "minimum") ?? Number.NEGATIVE_INFINITY;
  const maximum = numberAt(schema, "maximum") ?? Number.POSITIVE_INFINITY;
  const wellFormed = type === "integer" ? Number.isInteger(value) : Number.isFinite(value);
  if (wellFormed && value >= minimum && value <= maximum) return value;
  const range = `${Number.isFinite(minimum) ? ` from ${minimum}` : ""}${Number.isFinite(maximum) ? ` up to ${maximum}` : ""}`;
  const wanted = type === "integer" ? "a whole number" : "a number";
  throw new AcpmuxError("answers.invalid", `"${textAt(schema, "title") ?? key}" takes ${wanted}${range}.`);
}
