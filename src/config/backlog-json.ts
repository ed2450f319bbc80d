/** A backlog as a JSON array, such as a tracker prints. Its bodies are strangers' text, and nothing is read from them. */
import { z } from "zod";
import { AcpmuxError } from "../protocol/errors.js";
import { name } from "../protocol/methods/define.js";
import { validate } from "../protocol/validate.js";
import { type Backlog, sortOut, ticketEntry } from "./backlog-entry.js";

const nameOrNumber = z.preprocess((value) => (Number.isSafeInteger(value) ? String(value) : value), name);

/** Other keys pass, since trackers print many. */
const item = z.object({
  name: z.unknown().optional(),
  number: z.unknown().optional(),
  id: z.unknown().optional(),
  state: z.unknown().optional(),
  title: z.string(),
  body: z.string().nullish(),
  after: z.preprocess((value) => [value ?? []].flat(), z.array(nameOrNumber)).default([]),
});

function parseArray(text: string): unknown[] {
  let problem = "it is one object";
  try {
    const parsed: unknown = JSON.parse(text);
    if (Array.isArray(parsed)) return parsed;
  } catch (error) {
    problem = (error as SyntaxError).message;
  }
  throw new AcpmuxError(
    "request.invalid",
    `The backlog is not a JSON array: ${problem}. Write it as [{"name": "lexer", "title": "Keep positions"}].`,
  );
}

export function readJsonBacklog(text: string): Backlog {
  const entries = parseArray(text).map((value, index) => {
    const place = `item ${index + 1}`;
    const subject = `The backlog, ${place}`;
    const fields = validate(item, value, "request.invalid", subject);
    const key = (["name", "number", "id"] as const).find((each) => (fields[each] ?? "") !== "");
    const ticket = ticketEntry({
      name: key && validate(nameOrNumber, fields[key], "request.invalid", `${subject}: ${key}`),
      title: fields.title,
      body: fields.body ?? "",
      after: fields.after,
      place,
    });
    return { ticket, isDone: /^closed$/i.test(String(fields.state)) };
  });
  return { preamble: "", ...sortOut(entries) };
}
