/** Reading a JSON file that a person writes, which may have comments and trailing commas. */

import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { AcpmuxError } from "./errors.js";
import { nestsDeeperThan } from "./json.js";
import { LIMITS } from "./limits.js";

export function decodeSettings(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new AcpmuxError("config.invalid", `Fix ${path}: it must be saved as UTF-8.`);
  }
}

export function parseSettings(text: string, path: string): unknown {
  if (nestsDeeperThan(text, LIMITS.requestDepth)) {
    throw new AcpmuxError("config.invalid", `Fix ${path}: it nests deeper than ${LIMITS.requestDepth} levels.`);
  }
  const errors: ParseError[] = [];
  const parsed = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return parsed ?? {};
  const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
  const problem = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  const near = JSON.stringify(text.slice(error.offset, error.offset + Math.min(error.length, 40)));
  throw new AcpmuxError(
    "config.invalid",
    `Fix ${path}, line ${line}: ${problem} at ${near}. It is JSON, with straight double quotes and plain spaces.`,
  );
}
