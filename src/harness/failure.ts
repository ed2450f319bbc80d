/** Sorts a failed turn by its cause. Harnesses pass on their providers' words, and few give a code. */

import type { FailureKind } from "../protocol/rows.js";
import { clock } from "../system/clock.js";

export interface Failure {
  kind: FailureKind;
  message: string;
  resetsAt?: number;
}

/** In this order, since a spent quota often comes with the words of a rate limit. */
const WORDS: [FailureKind, RegExp][] = [
  ["network", /acpmux could not reach /],
  ["context_full", /prompt is too long|context (window|length)|token count.*exceeds|maximum context/i],
  [
    "sign_in",
    /api[ -]?key (is )?not valid|(invalid|incorrect) (x-)?api[ -]?key|unauthori[sz]ed|authentication|(^|error|status|code|http)\W{0,3}401\b/i,
  ],
  [
    "quota",
    /usage limit|credit balance|insufficient[ _]quota|exceeded your current quota|daily quota|out of extra usage|hit your (\w+ )?limit/i,
  ],
  ["rate_limit", /rate[ _-]?limit|too many requests|resource[ _]exhausted|\b429\b/i],
  [
    "overloaded",
    /overloaded|(service|server|temporarily|currently)[ _]unavailable|high demand|at capacity|bad gateway|internal server error|(^|error|status|code|http)\W{0,3}(50[0234]|529)\b/i,
  ],
  [
    "network",
    /stream (disconnected|closed)|error sending request|fetch failed|socket hang up|(unable to|cannot) connect|connection (error|(was )?(reset|refused|closed|lost|dropped))|network error|request timed out|\b(ECONN(RESET|REFUSED|ABORTED)|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH)\b/i,
  ],
];
/** A harness gives both of a pair the code of the first, so only its words tell them apart. */
const NARROWER: Partial<Record<FailureKind, FailureKind>> = { rate_limit: "quota", overloaded: "network" };
const DAY_AND_TIME = /^(?:([a-z]+ \d+)(?:st|nd|rd|th)?(?:, (\d{4}))?(?:,| at)? )?(\d+)(?::(\d\d))?\s?([ap])m/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function failureOf(message: string, coded?: FailureKind): Failure {
  const text = message.slice(0, 2000);
  const worded = WORDS.find(([, words]) => words.test(text))?.[0];
  const kind = coded && worded && NARROWER[coded] === worded ? worded : (coded ?? worded ?? "other");
  return { kind, message: text, resetsAt: isLimit(kind) ? resetTimeIn(text) : undefined };
}

/** A reset time that the provider gave as a number beats one that was read from words. Only a limit has one. */
export function withResetTime(failure: Failure, resetsAt: number | undefined): Failure {
  return isLimit(failure.kind) && resetsAt && resetsAt > clock.now() ? { ...failure, resetsAt } : failure;
}

function isLimit(kind: FailureKind): boolean {
  return kind === "rate_limit" || kind === "quota";
}

export function kindOfStatus(status: number | undefined): FailureKind | undefined {
  if (status === 401) return "sign_in";
  if (status === 429) return "rate_limit";
  return status !== undefined && status >= 500 && status < 600 ? "overloaded" : undefined;
}

/** Reads "try again in 1m 20s", "resets 3pm", "resets Jan 3, 2pm" and "try again at Dec 27th, 2026 9:05 AM", in the zone named or this machine's. */
function resetTimeIn(text: string): number | undefined {
  const [, how, when = ""] = /(?:try again|retry|resets?)(?: (in|after|at))? (.{1,70})/i.exec(text) ?? [];
  const now = clock.now();
  if (how === "in" || how === "after") {
    const spans = [...when.slice(0, 40).matchAll(/(\d+(?:\.\d+)?) ?(ms|s|m|h|d)/g)];
    const ms = spans.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
    return ms > 0 ? Math.round(now + ms) : undefined;
  }
  const [, day, year, hour, minute = "0", half] = DAY_AND_TIME.exec(when) ?? [];
  if (!hour) return undefined;
  const ahead = zoneAhead(/\(([\w/+-]+)\)/.exec(when)?.[1], now);
  const time = new Date(day ? `${day} ${year ?? new Date(now + ahead).getFullYear()}` : now + ahead);
  time.setHours((Number(hour) % 12) + (half?.toLowerCase() === "p" ? 12 : 0), Number(minute), 0, 0);
  // The minute that is named may have begun already.
  const isPast = time.getTime() + 60_000 < now + ahead;
  if (isPast && !day) time.setDate(time.getDate() + 1);
  else if (isPast && !year) time.setFullYear(time.getFullYear() + 1);
  return time.getTime() - ahead || undefined;
}

/** By how much a zone's clocks are ahead of this machine's. */
function zoneAhead(timeZone: string | undefined, now: number): number {
  const clockIn = (zone?: string) => Date.parse(new Date(now).toLocaleString("sv", { timeZone: zone }));
  try {
    return clockIn(timeZone) - clockIn();
  } catch {
    return 0;
  }
}
