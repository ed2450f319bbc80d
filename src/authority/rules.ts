/** Matching `KIND` and `KIND:GLOB` rules against what an agent asks. */

import type { Script } from "./shell.js";

export interface Subject {
  /** A tool kind, or the kind of a request that is not a permission. */
  kind: string;
  /** What else it does, such as `delete` for a patch that removes a file. */
  alsoKinds: readonly string[];
  command?: string;
  script?: Script;
  /** Each path in the spellings that a rule may use: absolute, and relative to the folder of the rule's session. */
  paths: string[][];
  /** A glob of paths as an absolute one. With `followLinks`, the links in its fixed start are resolved. */
  absolute(glob: string, followLinks: boolean): string;
  /** A request's addresses, a question's prompts, or the title of a tool call that has neither command nor paths. */
  texts: string[];
  /** The request touches a path or an address that the harness did not report. */
  incomplete: boolean;
}

/** For `autoDeny` and `ask`: any part will do. `maybe` means that the request does not say enough to tell. */
export function restricts(rule: string, subject: Subject): "yes" | "maybe" | "no" {
  const glob = globFor(rule, [subject.kind, ...subject.alsoKinds]);
  if (glob === undefined) return "no";
  const { command, script, paths, texts } = subject;
  const runs = script?.runs ?? [];
  const parts = [command ?? [], script?.written ?? [], runs.map(({ words }) => words.join(" ")), texts];
  if (glob === "*" || parts.flat().some((text) => matchesGlob(glob, text))) return "yes";
  const pathGlobs =
    paths.length > 0 ? [...spellingsOfGlob(glob, subject), subject.absolute(asPathGlob(glob), true)] : [];
  if (paths.flat().some((path) => pathGlobs.some((each) => matchesGlob(each, path) || each === `${path}/*`)))
    return "yes";
  const mayMatch = runs.some(({ knownStart }) => knownStart !== undefined && mayBeginWith(glob, knownStart));
  return mayMatch || script?.opaque || subject.incomplete ? "maybe" : "no";
}

/** For `autoApprove`: one simple command, as it is written. */
export function approvesCommand(rule: string, written: string): boolean {
  const glob = globFor(rule, ["execute"]);
  return glob !== undefined && matchesGlob(glob, written);
}

/** For `autoApprove`: every path or address of a request that is not a command. */
export function approves(rule: string, subject: Subject): boolean {
  const glob = globFor(rule, [subject.kind]);
  if (glob === undefined || subject.kind === "execute") return false;
  if (glob === "*") return true;
  const targets = subject.paths.length > 0 ? subject.paths : subject.texts.map((text) => [text]);
  // No link is followed for an approval, since an agent could put one there.
  const globs = subject.paths.length > 0 ? spellingsOfGlob(glob, subject) : [glob];
  const isCovered = (spellings: string[]) => spellings.some((text) => globs.some((each) => pathMatches(each, text)));
  return !subject.incomplete && targets.length > 0 && targets.every(isCovered);
}

/** Whether the rule stands for one file, and not for a pattern. */
export function namesOneFile(rule: string): boolean {
  return rule.includes(":") && !asPathGlob(rule.slice(rule.indexOf(":"))).includes("*");
}

export function kindOfRule(rule: string): string {
  return rule.split(":", 1)[0] ?? "";
}

/** `./a` is `a`, and a folder's name with a slash stands for all that is in it. */
export function asPathGlob(glob: string): string {
  return glob.replace(/\/$/, "/*").replace(/^(\.\/)+/, "");
}

function spellingsOfGlob(glob: string, subject: Subject): string[] {
  const plain = asPathGlob(glob);
  return /^~\/|(^|\/)\.\.\//.test(plain) ? [subject.absolute(plain, false)] : [plain];
}

/** A relative glob such as `*.md` approves nothing outside the session's folder. */
function pathMatches(glob: string, text: string): boolean {
  return glob.startsWith("/") === text.startsWith("/") && matchesGlob(glob, text);
}

function globFor(rule: string, kinds: string[]): string | undefined {
  const [kind = "", ...rest] = rule.split(":");
  if (kind !== "*" && !kinds.includes(kind)) return undefined;
  return rest.length > 0 ? rest.join(":") : "*";
}

function mayBeginWith(glob: string, start: string): boolean {
  const [fixed = ""] = glob.split("*");
  return fixed.startsWith(start.trimEnd()) || (glob.includes("*") && start.startsWith(fixed));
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
