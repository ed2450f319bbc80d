/** Matching `KIND` and `KIND:GLOB` rules against what an agent asks. */

export interface Subject {
  /** A tool kind, or the kind of a request that is not a permission. */
  kind: string;
  command?: string;
  /** Each path in the spellings that a rule may use: absolute, and relative to the folder of the rule's session. */
  paths: string[][];
  /** A question's prompts, or the title of a tool call that has neither command nor paths. */
  texts: string[];
}

const SHELL_SYNTAX = /[;&|<>`$(){}\n\r]/;

/** For `autoDeny` and `ask`: any part will do, so that `cd x && rm y` does not slip past `execute:rm *`. */
export function restricts(rule: string, subject: Subject): boolean {
  const glob = globFor(rule, subject);
  if (glob === undefined) return false;
  const { command = "", paths, texts } = subject;
  const parts = command ? [command, ...command.split(SHELL_SYNTAX).map((part) => part.trim())] : [];
  return glob === "*" || [...parts, ...paths.flat(), ...texts].some((text) => matchesGlob(glob, text));
}

/** For `autoApprove`: the whole of a plain command, or every path. */
export function approves(rule: string, subject: Subject): boolean {
  const glob = globFor(rule, subject);
  if (glob === undefined) return false;
  if (subject.command !== undefined) return !SHELL_SYNTAX.test(subject.command) && matchesGlob(glob, subject.command);
  if (subject.kind === "execute") return false;
  if (glob === "*") return true;
  const targets = subject.paths.length > 0 ? subject.paths : subject.texts.map((text) => [text]);
  return targets.length > 0 && targets.every((spellings) => spellings.some((text) => pathMatches(glob, text)));
}

/** A relative glob such as `*.md` approves nothing outside the session's folder. */
function pathMatches(glob: string, text: string): boolean {
  return glob.startsWith("/") === text.startsWith("/") && matchesGlob(glob, text);
}

function globFor(rule: string, subject: Subject): string | undefined {
  const [kind, ...rest] = rule.split(":");
  if (kind !== "*" && kind !== subject.kind) return undefined;
  return rest.length > 0 ? rest.join(":") : "*";
}

/**
 * `*` matches any run of characters, slashes included, since commands are not paths. Path-glob libraries stop at a
 * slash and compile to backtracking expressions; this takes one pass.
 */
function matchesGlob(glob: string, text: string): boolean {
  const [first = "", ...middle] = glob.split("*");
  const last = middle.pop();
  if (last === undefined) return text === glob;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}
