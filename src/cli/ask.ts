/** Questions on the terminal. This module is loaded only when there is something to ask. */
import * as clack from "@clack/prompts";
import { interrupted } from "./exit.js";
import { err, out } from "./output.js";

export interface Choice {
  value: string;
  label: string;
  hint?: string;
}

const QUIET_MS = 400;
/** After a question has vanished, its answer may still be on its way to the keys. */
const AFTER_VANISHING_MS = 2500;
let vanishedAt = 0;

/** Keys typed before a question appeared were not meant for it, so it waits until the typing has stopped. */
function discardTypeahead(): Promise<void> {
  return new Promise((resolve) => {
    const onKeys = (keys: Buffer) => (keys.includes("\x03") ? finish() : timer.refresh());
    const finish = () => {
      clearTimeout(timer);
      process.stdin.off("data", onKeys).pause().setRawMode(false);
      resolve();
    };
    const timer = setTimeout(finish, Math.max(QUIET_MS, vanishedAt + AFTER_VANISHING_MS - Date.now()));
    process.stdin.setRawMode(true).on("data", onKeys).resume();
  });
}

async function asked<Value>(
  show: (common: clack.CommonOptions) => Promise<Value>,
  signal?: AbortSignal,
): Promise<Exclude<Value, symbol>> {
  if (out.isTerminal) out.endLine();
  err.endLine();
  if (signal) await discardTypeahead();
  signal?.throwIfAborted();
  const answer = await show({ output: process.stderr, signal });
  if (signal?.aborted) vanishedAt = Date.now();
  signal?.throwIfAborted();
  if (clack.isCancel(answer)) throw interrupted();
  return answer as Exclude<Value, symbol>;
}

export function select(
  message: string,
  options: Choice[],
  signal?: AbortSignal,
  initialValue?: string,
): Promise<string> {
  return asked((common) => clack.select({ message, options, initialValue, ...common }), signal);
}

/** Asks for a line until `read` understands it. No single key decides anything, so prose cannot. */
export async function line<Meaning>(
  message: string,
  read: (typed: string) => Meaning | undefined,
  signal?: AbortSignal,
  initialValue?: string,
): Promise<Meaning> {
  const validate = (typed = "") =>
    read(typed.trim()) === undefined
      ? "That is none of the choices, so nothing was decided. Ctrl-U clears it."
      : undefined;
  const typed = await asked((common) => clack.text({ message, validate, initialValue, ...common }), signal);
  return read((typed ?? "").trim()) as Meaning;
}

export function confirm(message: string, initialValue: boolean, signal?: AbortSignal): Promise<boolean> {
  return asked((common) => clack.confirm({ message, initialValue, ...common }), signal);
}

export function text(message: string, { secret = false, required = true }, signal?: AbortSignal): Promise<string> {
  const validate = (value: string | undefined) => (required && !value?.trim() ? "Type an answer." : undefined);
  return asked((common) => (secret ? clack.password : clack.text)({ message, validate, ...common }), signal);
}
