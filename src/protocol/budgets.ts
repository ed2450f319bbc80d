/** Budgets as people write and read them. */

export interface Budget {
  usd?: number;
  tokens?: number;
  /** From the session's start. */
  seconds?: number;
}

export const MEASURES = ["usd", "tokens", "seconds"] as const;
export type Measure = (typeof MEASURES)[number];

const MULTIPLES: Record<string, number> = { k: 1e3, thousand: 1e3, m: 1e6, million: 1e6, b: 1e9, billion: 1e9 };
const TIME_UNITS: [RegExp, number][] = [
  [/^s(ec(ond)?s?)?$/, 1],
  [/^m(in(ute)?s?)?$/, 60],
  [/^h((ou)?rs?)?$/, 3600],
  [/^d(ays?)?$/, 86_400],
];
/** Groups of three digits may be set apart by commas or underscores. */
const NUMBER = String.raw`(?:[1-9]\d{0,2}(?:[,_]\d{3})+|\d+)(?:\.\d+)?|\.\d+`;
const AMOUNT = new RegExp(
  String.raw`(\$?) ?(${NUMBER}) ?(\$(?! ?[\d.])|(?!and\b)[a-z]+(?: (?:tokens?|dollars?|usd))?)?`,
  "gi",
);

/**
 * Reads `$5`, `2M`, `2m tokens`, `90 min`, or several such: `$5, 1h 30m`. By itself a capital M is a million tokens, and a
 * small one is a minute. A bare number is refused: it is what a shell leaves of `$50` without quotes.
 */
export function readAmount(written: string): Budget | undefined {
  const text = written.trim().replace(/\s+/g, " ");
  if (!text || /[^, ]/.test(text.replace(AMOUNT, ",").replace(/\band\b/gi, ""))) return undefined;
  const budget: Budget = {};
  for (const [, dollar = "", digits = "", unit = ""] of text.matchAll(AMOUNT)) {
    const [measure, factor = 0] = unitOf(dollar ? `${unit}$` : unit) ?? [];
    const amount = Number(digits.replace(/[,_]/g, "")) * factor;
    // Only times add up. Two sums of money are more likely one with a comma for its point.
    if (!measure || !(amount > 0) || (measure !== "seconds" && budget[measure])) return undefined;
    budget[measure] = (budget[measure] ?? 0) + amount;
  }
  return budget;
}

function unitOf(written: string): [Measure, number] | undefined {
  const [, prefix = "", tokens, dollars] =
    /^(.*?) ?(?:(tokens?)|(\$|usd|dollars?))?$/.exec(written.toLowerCase()) ?? [];
  const multiple = Object.hasOwn(MULTIPLES, prefix) ? MULTIPLES[prefix] : undefined;
  if (tokens || dollars) return multiple || !prefix ? [tokens ? "tokens" : "usd", multiple ?? 1] : undefined;
  if (multiple && written !== "m") return ["tokens", multiple];
  const seconds = TIME_UNITS.find(([name]) => name.test(prefix))?.[1];
  return seconds ? ["seconds", seconds] : undefined;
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
