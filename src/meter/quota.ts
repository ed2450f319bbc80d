import type { IncomingHttpHeaders } from "node:http";
import { dig, listAt, textAt } from "../protocol/json.js";
import type { LimitWindow } from "../protocol/rows.js";
import { timeAfter, timeAt } from "./header-values.js";
import { windowsIn } from "./limit-windows.js";
import type { Quota } from "./wire.js";

/** A time that is given as a delay comes out a little different from each reply. */
const SAME_RESET_MS = 60_000;
const SAME_REFUSAL_MS = 1000;
const DAY_MS = 86_400_000;

interface Reply {
  isRefusal: boolean;
  headers: IncomingHttpHeaders;
  body?: unknown;
}

/** What a model's reply says of the account's limits. */
export function quotaIn(reply: Reply, now: number): Quota {
  const windows = windowsIn(reply.headers, now);
  return { windows, refusedUntil: reply.isRefusal ? refusalsEnd(reply, windows, now) : undefined };
}

export function isSameQuota(one: Quota, other: Quota): boolean {
  const isNear = (ms: number, first = 0, second = 0) => Math.abs(first - second) < ms;
  const isInOther = ({ window, usedPercent, resetsAt }: LimitWindow) =>
    other.windows.some(
      (each) =>
        each.window === window && each.usedPercent === usedPercent && isNear(SAME_RESET_MS, each.resetsAt, resetsAt),
    );
  return (
    isNear(SAME_REFUSAL_MS, one.refusedUntil, other.refusedUntil) &&
    one.windows.length === other.windows.length &&
    one.windows.every(isInOther)
  );
}

/** The latest time that the provider names, or else the reset of the windows that are spent. */
function refusalsEnd({ headers, body }: Reply, windows: LimitWindow[], now: number): number | undefined {
  const latest = (times: (number | undefined)[]) => {
    const time = Math.max(...times.map((each) => each ?? 0));
    return time > now ? time : undefined;
  };
  const unified = (name: string) => String(headers[`anthropic-ratelimit-unified-${name}`]);
  // With extra usage, a spent window stops nothing.
  const hasExtraUsage =
    unified("overage-status").startsWith("allowed") || /^true$/i.test(String(headers["x-codex-credits-has-credits"]));
  const stated = latest([
    timeAfter(`${headers["retry-after-ms"]}ms`, now) ??
      timeAfter(headers["retry-after"], now) ??
      timeAt(headers["retry-after"]),
    unified("status") === "rejected" && !hasExtraUsage ? timeAt(unified("reset")) : undefined,
    timeAt(dig(body, "error", "resets_at")) ?? timeAfter(dig(body, "error", "resets_in_seconds"), now),
    ...listAt(body, "error", "details").map((detail) => googlesTime(detail, now)),
  ]);
  const spent = hasExtraUsage ? [] : windows.filter(({ usedPercent }) => usedPercent === 100);
  return stated ?? latest(spent.map(({ resetsAt }) => resetsAt));
}

/** Google suggests a delay of seconds even for a daily quota, which comes back at midnight in California. */
function googlesTime(detail: unknown, now: number): number | undefined {
  const isDaily = listAt(detail, "violations").some((violation) => textAt(violation, "quotaId")?.includes("PerDay"));
  if (!isDaily) return timeAfter(dig(detail, "retryDelay"), now);
  const time = new Date(now).toLocaleTimeString("en-GB", { timeZone: "America/Los_Angeles", hourCycle: "h23" });
  const seconds = time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
  return now - (now % 1000) - seconds * 1000 + DAY_MS;
}
