import { runInNewContext } from "node:vm";
import { type Schema, Validator } from "@cfworker/json-schema";
import { AcpmuxError } from "../protocol/errors.js";
import { dig, textAt } from "../protocol/json.js";

/** A form's pattern comes from an MCP server, and a bad one could take for ever to match. */
const MATCH_MS = 100;

const CONSTRAINTS: Record<string, (limit: unknown) => string> = {
  type: (type) =>
    type === "integer" ? "a whole number" : type === "number" ? "a number" : type === "array" ? "a list" : "text",
  format: (format) => `in the form of ${format === "date" ? "a date, as 2030-12-31" : `a valid ${format}`}`,
  minimum: (limit) => `from ${limit}`,
  maximum: (limit) => `up to ${limit}`,
  minLength: (limit) => `of at least ${limit} characters`,
  maxLength: (limit) => `of at most ${limit} characters`,
  minItems: (limit) => `of at least ${limit}`,
  maxItems: (limit) => `of at most ${limit}`,
  pattern: (pattern) => `that matches ${pattern}`,
};

function constraintsOf(schema: unknown): [string, unknown][] {
  return Object.keys(CONSTRAINTS).flatMap((name) =>
    dig(schema, name) === undefined || dig(schema, name) === null ? [] : [[name, dig(schema, name)]],
  );
}

/** What a field takes, in words. Undefined if that is any text, or any of its options. */
export function hintFor(schema: unknown): string | undefined {
  const hint = constraintsOf(schema)
    .map(([name, limit]) => CONSTRAINTS[name]?.(limit))
    .join(" ");
  return ["", "text", "a list"].includes(hint) ? undefined : hint;
}

/** Every harness holds a number as a double, so one that would be rounded is refused and not changed. */
export function typedValue(schema: unknown, text: string, prompt: string): string | number {
  const number = Number(text);
  if (!/^(number|integer)$/.test(textAt(schema, "type") ?? "") || !Number.isFinite(number)) return text;
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER || (dig(schema, "type") === "number" && /[.e]/i.test(text)))
    return number;
  throw new AcpmuxError(
    "answers.invalid",
    `"${prompt.slice(0, 200)}" cannot take a whole number beyond ${Number.MAX_SAFE_INTEGER}, which the harness would round.`,
  );
}

export function assertFits(schema: unknown, value: unknown, prompt: string): void {
  const fits = () => new Validator(Object.fromEntries(constraintsOf(schema)) as Schema).validate(value).valid;
  try {
    if (hintFor(schema) === undefined || runInNewContext("fits()", { fits }, { timeout: MATCH_MS })) return;
  } catch {
    // A constraint that cannot be checked is not met.
  }
  throw new AcpmuxError("answers.invalid", `"${prompt.slice(0, 200)}" takes ${hintFor(schema)}.`);
}
