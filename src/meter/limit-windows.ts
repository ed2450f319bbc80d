/** Reads how much of each of an account's limits is used, from the headers of Anthropic, ChatGPT and OpenAI. */

import type { IncomingHttpHeaders } from "node:http";
import type { LimitWindow } from "../protocol/rows.js";
import { numberIn, timeAfter, timeAt } from "./header-values.js";

export function windowsIn(headers: IncomingHttpHeaders, now: number): LimitWindow[] {
  const named = (pattern: RegExp) => Object.keys(headers).flatMap((name) => pattern.exec(name)?.[1] ?? []);
  const share = (limit: string, remaining: string) => 1 - numberIn(headers[remaining]) / numberIn(headers[limit]);
  const windows = [
    ...named(/^anthropic-ratelimit-unified-(\d.*)-utilization$/).map((window) => ({
      window,
      used: numberIn(headers[`anthropic-ratelimit-unified-${window}-utilization`]),
      resetsAt: timeAt(headers[`anthropic-ratelimit-unified-${window}-reset`]),
    })),
    ...named(/^anthropic-ratelimit-(.+)-remaining$/).map((window) => ({
      window,
      used: share(`anthropic-ratelimit-${window}-limit`, `anthropic-ratelimit-${window}-remaining`),
      resetsAt: timeAt(headers[`anthropic-ratelimit-${window}-reset`]),
    })),
    ...named(/^x-codex-(primary|secondary)-used-percent$/).flatMap((rank) => {
      const field = (name: string) => headers[`x-codex-${rank}-${name}`];
      const minutes = numberIn(field("window-minutes"));
      const resetsAt = timeAt(field("reset-at")) ?? timeAfter(field("reset-after-seconds"), now);
      // A plan with one window gives the other a length of zero.
      if (minutes === 0) return [];
      return { window: minutes ? lengthText(minutes) : rank, used: numberIn(field("used-percent")) / 100, resetsAt };
    }),
    ...named(/^x-ratelimit-remaining-(.+)$/).map((window) => ({
      window,
      used: share(`x-ratelimit-limit-${window}`, `x-ratelimit-remaining-${window}`),
      resetsAt: timeAfter(headers[`x-ratelimit-reset-${window}`], now),
    })),
  ];
  return windows
    .filter(({ used }) => Number.isFinite(used))
    .map(({ window, used, resetsAt }) => ({ window, usedPercent: wholePercent(used), resetsAt }));
}

/** Rounded down, so that 100 means spent. The first rounding undoes the error in a product such as 0.29 × 100. */
function wholePercent(share: number): number {
  return Math.min(100, Math.max(0, Math.floor(Math.round(share * 1e8) / 1e6)));
}

/** To the nearest hour, so that a window a minute short of five hours is still `5h`. */
function lengthText(minutes: number): string {
  const hours = Math.round(minutes / 60);
  if (minutes < 59) return `${minutes}m`;
  return hours % 24 === 0 ? `${hours / 24}d` : `${hours}h`;
}
