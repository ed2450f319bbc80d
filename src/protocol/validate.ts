import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { AcpmuxError, type Reason } from "./errors.js";

/** " Did you mean X?" when one of the candidates is near enough, else nothing. */
export function didYouMean(word: string, candidates: readonly string[]): string {
  if (candidates.length === 0 || word.length > 100) return "";
  const nearest = closest(word, candidates);
  return distance(word, nearest) <= Math.max(2, word.length / 3) ? ` Did you mean "${nearest}"?` : "";
}

/** An object that refuses a misspelt key by naming the nearest right one. */
export function exactObject<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) => {
      if (issue.code !== "unrecognized_keys") return undefined;
      const key = issue.keys[0] ?? "";
      return `unknown key "${key.slice(0, 100)}".${didYouMean(key, known) || ` The keys are ${known.join(", ")}.`}`;
    },
  });
}

function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.expected === "int") return "give a whole number";
  if (issue.code === "too_small" && issue.origin === "number")
    return `give ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
  return issue.code === "too_big" && issue.origin === "number" ? `give at most ${issue.maximum}` : undefined;
}

/** Parses `input`, or refuses it in one sentence that starts with `subject` and names the field. */
export function validate<Output>(schema: z.ZodType<Output>, input: unknown, reason: Reason, subject: string): Output {
  const parsed = schema.safeParse(input, { error: inPlainWords });
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const field = issue?.path.length ? `${issue.path.join(".")}: ` : "";
  const problem = (issue?.message ?? "invalid").replace(/^Invalid (input|option): /, "");
  throw new AcpmuxError(reason, `${subject}: ${field}${problem}${/[.?]$/.test(problem) ? "" : "."}`);
}
