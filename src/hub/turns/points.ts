/** The points of a session's past that it can be rewound to, read from its journal. */

import { promptText, type RewindPoint } from "../../protocol/events.js";
import type { Journal } from "../../store/journal.js";
import type { SessionRecord } from "../session/record.js";
import type { Session } from "../session/session.js";

const PROMPT_CHARS = 200;
const KINDS = ["user_message", "turn_started", "turn_result", "rewound", "rewind_failed"];

export interface Point extends RewindPoint {
  /** The conversation there is the journal up to this event. */
  seq: number;
  at: number;
  prompt: string;
  lastTurn: SessionRecord["lastTurn"];
  /** The point that the conversation had come from. */
  previous?: Point;
}

export interface Past {
  /** Oldest first. */
  points: Point[];
  /** The point that the session was at when that event was its last. */
  pointAt(seq: number): Point;
}

/** Turns are numbered as they ended, so a number never comes to mean another turn. */
export function pastOf(journal: Journal, { record }: Session): Past {
  // A fork's journal begins with its source's conversation, and its own first event is the level that it started at.
  const [started] = record.forkOf ? journal.page(record.journalId, { kinds: ["level_changed"], limit: 1 }).events : [];
  let current: Point = { turn: 0, seq: started?.seq ?? 0, at: record.createdAt, prompt: "", lastTurn: undefined };
  const points = [current];
  const arrivals = [{ seq: 0, point: current }];
  const open = new Map<string, { prompt: string; startSeq?: number }>();
  let [turns, rewinds] = [0, 0];
  for (const event of journal.read(record.journalId, { afterSeq: current.seq, kinds: KINDS, limit: 1000 })) {
    if (event.kind === "user_message" && !event.steered && !open.has(event.promptId))
      open.set(event.promptId, { prompt: promptText(event.prompt).slice(0, PROMPT_CHARS) });
    else if (event.kind === "turn_started")
      open.set(event.promptId, { prompt: open.get(event.promptId)?.prompt ?? "", startSeq: event.seq });
    else if (event.kind === "turn_result") {
      const { kind: _kind, seq, at, ...result } = event;
      const { prompt = "", startSeq } = open.get(result.promptId) ?? {};
      open.delete(result.promptId);
      // A prompt that was dropped has a result, and was no turn.
      if (!startSeq) continue;
      current = { turn: ++turns, seq, at, prompt, lastTurn: { ...result, startSeq }, previous: current };
      points.push(current);
      arrivals.push({ seq, point: current });
    } else if (event.kind === "rewound" || event.kind === "rewind_failed") {
      const { lastTurn } = current;
      points.push({
        beforeRewind: ++rewinds,
        seq: event.seq - 1,
        at: event.at,
        prompt: "",
        lastTurn,
        previous: current,
      });
      if (event.kind === "rewound") current = points.find((point) => isSamePoint(point, event)) ?? current;
      arrivals.push({ seq: event.seq, point: current });
    }
  }
  return { points, pointAt: (seq) => arrivals.findLast((arrival) => arrival.seq <= seq)?.point ?? current };
}

export function isSamePoint(first: RewindPoint, second: RewindPoint): boolean {
  return first.turn === second.turn && first.beforeRewind === second.beforeRewind;
}

/** The point and all that led to it. */
export function wayTo(point: Point): Set<Point> {
  const way = new Set([point]);
  for (const { previous } of way) if (previous) way.add(previous);
  return way;
}
