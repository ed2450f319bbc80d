/** Questions on the terminal. This module is loaded only when there is something to ask. */
import * as clack from "@clack/prompts";
import { interrupted } from "./exit.js";
import { err, out } from "./output.js";

export interface Choice {
  value: string;
  label: string;
  hint?: string;
}

/** Keys typed before a question appeared were not meant for it. */
async function discardTypeahead(): Promise<void> {
  const ignore = () => {};
  process.stdin.setRawMode(true).on("data", ignore).resume();
  await new Promise((resolve) => setTimeout(resolve, 120));
  process.stdin.off("data", ignore).pause().setRawMode(false);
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

export function selectMany(
  message: string,
  options: Choice[],
  required: boolean,
  signal?: AbortSignal,
): Promise<string[]> {
  return asked((common) => clack.multiselect({ message, options, required, ...common }), signal);
}

export function confirm(message: string, initialValue: boolean, signal?: AbortSignal): Promise<boolean> {
  return asked((common) => clack.confirm({ message, initialValue, ...common }), signal);
}

export function text(message: string, { secret = false, required = true }, signal?: AbortSignal): Promise<string> {
  const validate = (value: string | undefined) => (required && !value?.trim() ? "Type an answer." : undefined);
  return asked((common) => (secret ? clack.password : clack.text)({ message, validate, ...common }), signal);
}
