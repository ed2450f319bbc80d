/** Numbers and times as providers write them. Every time that comes out is in milliseconds since the epoch. */

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** NaN for anything else, an empty header included. */
export function numberIn(value: unknown): number {
  return /^\d+(\.\d+)?(e-?\d+)?$/i.test(String(value)) ? Number(value) : Number.NaN;
}

/** From seconds since the epoch, or a date. */
export function timeAt(value: unknown): number | undefined {
  const seconds = numberIn(value);
  const time = Number.isNaN(seconds) ? Date.parse(String(value)) : Math.round(seconds * 1000);
  return Number.isSafeInteger(time) && time > 0 ? time : undefined;
}

/** From a number of seconds, or a duration such as `6m0s` or `20ms`. */
export function timeAfter(value: unknown, now: number): number | undefined {
  const text = String(value);
  if (!/^([\d.]+(ms|[smhd]))*[\d.]*$/.test(text) || !text) return undefined;
  const parts = [...text.matchAll(/([\d.]+)(ms|[smhd])?/g)];
  const ms = parts.reduce((sum, [, count, unit = "s"]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
  const time = now + Math.round(ms);
  return Number.isSafeInteger(time) ? time : undefined;
}
