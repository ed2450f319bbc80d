import type { Machine } from "./machine.js";

/** A machine's answers about paths, for code that must not wait. An answer that has not come yet reads as null. */
export interface KnownPaths {
  real(path: string, base?: string): string | null;
  protectedPaths(...question: Parameters<Machine["protectedPaths"]>): string[] | null;
}

/**
 * Runs `evaluate` until the machine has answered all that it asks, and then `act` with nothing awaited in between. So
 * a decision rests on the levels and settings of the very moment at which it is made. `evaluate` must change nothing.
 */
export async function withPaths<Found, Result>(
  machine: Machine,
  evaluate: (paths: KnownPaths) => Found,
  act: (found: Found) => Result,
): Promise<Result> {
  const answers = new Map<string, unknown>();
  let awaited: Promise<unknown>[] = [];
  function answerTo<Answer>(question: unknown[], ask: () => Promise<Answer>): Answer | null {
    const key = JSON.stringify(question);
    if (answers.has(key)) return answers.get(key) as Answer | null;
    answers.set(key, null);
    awaited.push(ask().then((answer) => answers.set(key, answer)));
    return null;
  }
  const paths: KnownPaths = {
    real: (path, base = "/") => answerTo([path, base], () => machine.resolve(path, base))?.real ?? null,
    protectedPaths: (folder, touched, names, env) =>
      answerTo([folder, touched, names], () => machine.protectedPaths(folder, touched, names, env)),
  };
  for (;;) {
    const found = evaluate(paths);
    if (awaited.length === 0) return act(found);
    await Promise.all(awaited);
    awaited = [];
  }
}
