import type { Picked } from "../authority/answers.js";
import { dig, isObject, type JsonObject, listAt, textAt } from "../protocol/json.js";
import { type Ask, type Decision, type ItemDraft, toItems } from "./ask.js";
import { assertFits, hintFor, typedValue } from "./form-values.js";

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
  return [
    ...titled,
    ...listAt(schema, "enum").map((value, index) => ({
      value,
      label: String(listAt(schema, "enumNames")[index] ?? value),
    })),
  ];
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
      prompt: promptOf({ key, schema }),
      hint: hintFor(schema),
      default: defaultOf(schema, choices),
      options: choices,
      multiSelect: many,
      allowsOther: choices.length === 0,
      optional: !required.includes(key),
    }),
  );
  const url = params.mode === "url" ? textAt(params, "url") : undefined;
  const confirmation = url !== undefined || (params.mode === "form" && fields.length === 0);
  return {
    kind: "form",
    answerability: "never",
    title: textAt(params, "message") || "A form",
    url,
    items: toItems(drafts),
    options: confirmation
      ? [
          { optionId: "accept", name: "Accept", kind: "allow_once" },
          { optionId: "decline", name: "Decline", kind: "reject_once" },
        ]
      : undefined,
    reply: elicitationReply(fields, (field, picked) => {
      const ofOne = field.many ? dig(field.schema, "items") : field.schema;
      const values = [
        ...chosenValues(field, picked),
        ...picked.text.map((text) => typedValue(ofOne, text, promptOf(field))),
      ];
      if (values.length === 0) return [];
      const value = field.many ? values : values[0];
      assertFits(field.schema, value, promptOf(field));
      return [[field.key, value]];
    }),
  };
}

function promptOf({ key, schema }: Pick<Field, "key" | "schema">): string {
  return textAt(schema, "description") || textAt(schema, "title") || key;
}

function defaultOf(schema: unknown, choices: Field["choices"]): string[] | undefined {
  const values: unknown[] = [dig(schema, "default") ?? []].flat();
  const ids = choices.flatMap(({ value }, index) => (values.includes(value) ? `o${index + 1}` : []));
  const given = choices.length > 0 ? ids : values.map(String).filter(Boolean);
  return given.length > 0 ? given : undefined;
}
