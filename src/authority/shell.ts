/** What a shell command would do, as far as its text can say. */

import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from "unbash";

export interface Script {
  /** Each simple command as it is written, without its redirections. */
  written: string[];
  /** Every program that it may run, also behind wrappers and inside `sh -c`. */
  runs: Run[];
  /** The files that it redirects to. Undefined stands for one that is only known when it runs. */
  writes: (string | undefined)[];
  /** The files that it redirects from. `undefined` stands for any file, after a `cd` that cannot be followed. */
  reads: (string | undefined)[];
  /** The folders that it changes to, each relative to the last. They are not among `written`. */
  enters: string[];
  /** The script is nothing but simple commands, joined by pipes and lists. */
  plain: boolean;
  /** Some of what it runs cannot be read. */
  opaque: boolean;
}

export interface Run {
  /** The program and its arguments, unquoted. */
  words: string[];
  /** How the words begin, if what follows is only known when it runs. */
  knownStart?: string;
}

const PLAIN_SYNTAX: SyntaxNode["type"][] = [
  "Script",
  "Statement",
  "AndOr",
  "Pipeline",
  "Command",
  "Redirect",
  "FileDescriptor",
  "Word",
  "Literal",
  "Glob",
  "SingleQuoted",
  "DoubleQuoted",
];
const SHELLS = ["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
/** Programs that run one of their arguments as a script. */
const EVALUATORS = [...SHELLS, "eval", "su", "watch", "env", "flock", "script", "trap"];
/** Programs that add arguments of their own to the command that they run. */
const FEEDERS = ["xargs", "find", "parallel"];
/** Programs whose later arguments are a command. Their options are not read: any argument may begin it. */
const WRAPPERS = [
  ...EVALUATORS.filter((name) => !SHELLS.includes(name)),
  ...FEEDERS,
  ..."sudo doas command builtin exec nohup setsid nice ionice time timeout stdbuf chroot busybox npx".split(" "),
  ..."bunx uvx taskset chrt unshare nsenter strace ltrace caffeinate".split(" "),
];
/** Programs that are wrappers only under one of their subcommands. */
const RUNNERS = /^((npm|pnpm|yarn|bun|bundle|mise|direnv) (exec|dlx|x)|(uv|poetry|pipenv|pdm|conda) run)$/;
/**
 * Claude writes every commit message as `"$(cat <<'EOF' … EOF)"`, which is only a long string. Its text may hold nothing
 * that a shell could act on, even one that ends the substitution at the wrong place.
 */
const QUOTED_TEXT = /^"\$\(cat <<'(\w+)'\n(?:(?![ \t]*\1)[^\n"$`\\]*\n)*\1\n *\)"$/;
const MAX_CHARS = 100_000;
/** Every rule is tried on every command, and every word may be looked up as a file. */
const MAX_RUNS = 500;
const MAX_WORDS = 2000;
const MAX_FOLDERS = 3;
const MAX_WRAPPED_WORDS = 200;
const MAX_NESTING = 4;

const TOO_LARGE: Script = { written: [], runs: [], writes: [], reads: [], enters: [], plain: false, opaque: true };

export function readScript(source: string): Script {
  const script: Script = { written: [], runs: [], writes: [], reads: [], enters: [], plain: true, opaque: false };
  readInto(script, source, 0);
  if (script.runs.flatMap(({ words }) => words).length > MAX_WORDS || script.writes.length > MAX_RUNS) return TOO_LARGE;
  const moves = script.runs.filter(({ words }) => words[0] === "cd" || words[0] === "pushd").length;
  // After a `cd`, a relative name may be any file.
  if (moves > 0) script.writes = script.writes.map((path) => (path?.startsWith("/") ? path : undefined));
  if (moves > script.enters.length) script.reads.push(undefined);
  return { ...script, plain: script.plain && !script.opaque && script.written.length > 0 };
}

function readInto(script: Script, source: string, nesting: number): void {
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Word" && QUOTED_TEXT.test(node.text)) return;
    if (nesting === 0 && !PLAIN_SYNTAX.includes(node.type)) script.plain = false;
    if (node.type === "Script" && node.errors?.length) script.opaque = true;
    if (node.type === "CommandExpansion" && !node.script) script.opaque = true;
    if (node.type === "Redirect") readRedirect(script, node);
    if (node.type === "Command") readCommand(script, node, nesting);
    forEachChild(node, visit);
  };
  if (source.length > MAX_CHARS || nesting > MAX_NESTING) script.opaque = true;
  else visit(parse(source));
}

function readRedirect(script: Script, { operator, target }: Redirect): void {
  const path = target && isFixed(target) ? target.value : undefined;
  const joinsStreams = operator.endsWith("&") && /^(\d+|-)$/.test(path ?? "");
  if (joinsStreams || path === "/dev/null") return;
  if (operator === "<" && path !== undefined) script.reads.push(path);
  if (operator === "<") script.plain = false;
  else script.writes.push(path);
}

function readCommand(script: Script, { name, args }: Command, nesting: number): void {
  if (!name) return;
  const all = [name, ...args];
  if (script.runs.length > MAX_RUNS) script.opaque = true;
  if (script.runs.length > MAX_RUNS) return;
  const [folder] = args;
  const goesDown =
    name.text === "cd" &&
    args.length === 1 &&
    folder?.type === "Word" &&
    isFixed(folder) &&
    !/^[-~]|^$|\.\./.test(folder.value);
  if (nesting === 0 && goesDown && script.enters.length < MAX_FOLDERS) script.enters.push(folder.value);
  else if (nesting === 0) script.written.push(all.map(({ text }) => text).join(" "));
  const words = all.filter((word) => word.type === "Word");
  const wraps =
    WRAPPERS.includes(programOf(name)) ||
    words.slice(1, 4).some(({ value }) => RUNNERS.test(`${programOf(name)} ${value}`));
  if (wraps && words.length > MAX_WRAPPED_WORDS) script.opaque = true;
  for (const [index, word] of words.slice(0, wraps ? MAX_WRAPPED_WORDS : 1).entries()) {
    const rest = words.slice(index + 1);
    const isFed = words.slice(0, index).some((earlier) => FEEDERS.includes(programOf(earlier)));
    script.runs.push(runOf(word, rest, isFed));
    if (programOf(word) === "git") readGit(script, word, rest, isFed);
    if ([".", "source"].includes(word.value) && index === 0 && !rest.every(isRealFile)) script.opaque = true;
    if (EVALUATORS.includes(programOf(word))) readEvaluated(script, programOf(word), rest, nesting);
  }
}

function readEvaluated(script: Script, program: string, args: Word[], nesting: number): void {
  const operands = args.filter(({ value }) => !value.startsWith("-"));
  const isShell = SHELLS.includes(program);
  const readsInput = operands.length === 0 || args.some(({ value }) => /^-\w*s/.test(value));
  if (isShell && (readsInput || /^\/(dev|proc)\//.test(operands[0]?.value ?? ""))) script.opaque = true;
  if (program === "env" && args.some(({ value }) => /^(-S|--split-string=)./.test(value))) script.opaque = true;
  if (isShell && !args.some(({ value }) => /^-\w*c/.test(value))) return;
  if (!operands.every(isFixed)) script.opaque = true;
  const texts = operands.map(({ value }) => value);
  for (const text of program === "eval" ? [texts.join(" ")] : texts) readInto(script, text, nesting + 1);
}

function isRealFile(word: Word): boolean {
  return isFixed(word) && !/^\/(dev|proc)\//.test(word.value);
}

function readGit(script: Script, git: Word, args: Word[], isFed: boolean): void {
  const own = afterGitOptions(args);
  script.runs.push(runOf(git, own, isFed));
  if (own.some(({ value }) => value.startsWith("--output"))) script.writes.push(undefined);
  if (own[0]?.value === "submodule" && own.some(({ value }) => value === "foreach")) script.opaque = true;
}

/** So that `git -C x push` is read as `git push` too. */
function afterGitOptions(args: Word[]): Word[] {
  const takesValue = (word?: Word) =>
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"].includes(word?.value ?? "");
  const start = args.findIndex(({ value }, index) => !value.startsWith("-") && !takesValue(args[index - 1]));
  return args.slice(Math.max(0, start));
}

function runOf(name: Word, args: Word[], isFed: boolean): Run {
  const words = [programOf(name), ...args.map(({ value }) => value)];
  const firstOpen = [name, ...args].findIndex((word) => !isFixed(word));
  if (firstOpen < 0 && !isFed) return { words };
  if (firstOpen < 0) return { words: [...words, ""], knownStart: `${words.join(" ")} ` };
  return { words, knownStart: [...words.slice(0, firstOpen), ""].join(" ") };
}

function programOf({ value }: Word): string {
  return value.slice(value.lastIndexOf("/") + 1);
}

function isFixed({ parts = [] }: Word): boolean {
  return parts.every((part) =>
    part.type === "DoubleQuoted"
      ? part.parts.every(({ type }) => type === "Literal")
      : ["Literal", "SingleQuoted", "AnsiCQuoted"].includes(part.type),
  );
}
