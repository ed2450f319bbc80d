/** Budgets as people write and read them. */

export interface Budget {
  usd?: number;
  tokens?: number;
  /** From the session's start. */
  seconds?: number;
}

export const MEASURES = ["usd", "tokens", "seconds"] as const;
export type Measure = (typeof MEASURES)[number];

/** A capital M is a million tokens, and a small one is a minute. */
const UNITS: Record<string, [Measure, number]> = {
  usd: ["usd", 1],
  k: ["tokens", 1e3],
  K: ["tokens", 1e3],
  M: ["tokens", 1e6],
  B: ["tokens", 1e9],
  tokens: ["tokens", 1],
  s: ["seconds", 1],
  m: ["seconds", 60],
  min: ["seconds", 60],
  h: ["seconds", 3600],
  d: ["seconds", 86_400],
};

/** Reads `$5`, `2M` or `8h`. A bare number is refused: it is what a shell leaves of `$50` without quotes. */
export function readAmount(written: string): Budget | undefined {
  const [, digits, unit = ""] =
    /^(\d*\.?\d+) ?(\w+)$/.exec(written.trim().replace(/^\$(.*)|^(.*)\$$/, "$1$2usd")) ?? [];
  const [measure, factor = 0] = (Object.hasOwn(UNITS, unit) && UNITS[unit]) || [];
  return measure && Number(digits) > 0 ? { [measure]: Number(digits) * factor } : undefined;
}

export function durationText(seconds: number): string {
  const [unit, size] = seconds >= 3600 ? ["h", 3600] : seconds >= 60 ? ["min", 60] : ["s", 1];
  return `${Number((seconds / size).toFixed(1))} ${unit}`;
}

export function budgetText({ usd, tokens, seconds }: Budget): string {
  const parts = [
    usd !== undefined && `$${Number(usd.toFixed(usd < 0.01 ? 4 : 2))}`,
    tokens !== undefined && `${Math.round(tokens).toLocaleString("en")} tokens`,
    seconds !== undefined && durationText(seconds),
  ];
  return parts.filter(Boolean).join(", ");
}
