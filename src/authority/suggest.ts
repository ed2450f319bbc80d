/** The approve rules that would cover a request and its like. The person sees them, and can edit them, first. */

import { RULE_KINDS } from "../protocol/levels.js";
import type { RequestToJudge } from "./judge.js";
import { isProtected, liesInFolder } from "./paths.js";
import type { Standing } from "./standing.js";

/** Commands whose further arguments leave them the same kind of thing. Any other is suggested exactly as it is. */
const ROUTINE =
  /^(git (add|commit|status)|(npm|pnpm|yarn|bun) (test|run [\w:.-]+)|make [\w-]+|cargo (test|build|check|clippy|fmt)|go (test|build|vet)|pytest)(?= |$)/;
/** Routine commands whose last word also begins other commands, as `diff` does `difftool`. */
const ROUTINE_AS_A_WORD = /^(git (diff|log|show)|acpmux land) /;

export function suggestRules(session: Standing, request: RequestToJudge): string[] {
  const { kind, script, paths, texts, incomplete } = request.subjectFor(session);
  if (request.kind !== "permission" || incomplete || (script && !script.plain)) return [];
  const inFolder = request.locations.every(
    (location) => liesInFolder(location, request.around) && !isProtected(location, request.around),
  );
  const exact = (text: string) => (text.includes("*") ? undefined : text);
  const forCommand = (command: string) =>
    (ROUTINE.exec(command) ?? ROUTINE_AS_A_WORD.exec(command))?.[0].concat("*") ?? exact(command);
  const forText = (text: string) =>
    kind === "fetch" && URL.canParse(text) ? exact(new URL(text).origin)?.concat("/*") : exact(text);
  const globs =
    script?.written.map(forCommand) ??
    (paths.length === 0 ? texts.map(forText) : inFolder ? ["./*"] : paths.map(([path = "*"]) => exact(path)));
  const isUsable = RULE_KINDS.some((each) => each === kind) && globs.every((glob) => glob && glob.length < 900);
  return isUsable ? [...new Set(globs)].map((glob) => `${kind}:${glob}`) : [];
}
