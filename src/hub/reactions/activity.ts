import { dig } from "../../protocol/json.js";
import { LIMITS } from "../../protocol/limits.js";
import { Fold } from "../../transcript/fold.js";
import { viewOf } from "../../transcript/tool-view.js";
import { isToolUpdate } from "../../transcript/updates.js";
import type { HubEvents, Subscriber } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

interface Watched {
  fold: Fold;
  /** The latest failed tool call, and how many times in a row that has failed. */
  failure?: { call: string; count: number; seq: number };
}

/** Follows each turn's tool calls: what the session is doing now, and whether it repeats one that fails. */
export function watchActivity({ events, sessions }: Uses<"events" | "sessions">): Subscriber {
  const watched = new WeakMap<Session, Watched>();
  let seq = 0;

  function show(session: Session, doing: string | undefined, looping: boolean): void {
    if (looping && !session.live.looping) events.emit("trouble", { session, kind: "looping" });
    sessions.setLive(session, { doing, looping });
  }

  function follow({ session, update }: HubEvents["agent_update"]): void {
    if (!isToolUpdate(update) || !session.record.turn) return;
    const state = watched.get(session) ?? { fold: new Fold() };
    watched.set(session, state);
    const piece = state.fold.take({ kind: "update", update, seq: ++seq, at: 0 });
    if (piece?.type !== "tool") return;
    const { call } = piece;
    const view = viewOf(call);
    if (call.finished && call.seq !== state.failure?.seq) {
      const what = JSON.stringify([call.fields.title, dig(call.fields, "rawInput", "command") ?? call.fields.rawInput]);
      const count = (state.failure?.call === what ? state.failure.count : 0) + 1;
      state.failure = view.status === "failed" ? { call: what, count, seq: call.seq } : undefined;
    }
    const title = call.titled && !call.finished ? view.title.slice(0, 200) : undefined;
    show(session, title, (state.failure?.count ?? 0) >= LIMITS.repeatedFailures);
  }

  const forget = ({ session }: { session: Session }) => watched.delete(session) && show(session, undefined, false);
  return { reactions: { agent_update: follow, turn_ended: forget, turn_paused: forget } };
}
