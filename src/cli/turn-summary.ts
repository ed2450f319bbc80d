import type { SessionEvent } from "../protocol/events.js";
import { Fold } from "../transcript/fold.js";
import { viewOf } from "../transcript/tool-view.js";

/** Collects what `--json` says of a turn besides its reply. */
export class TurnSummary {
  private readonly fold = new Fold();
  private readonly failed = new Map<number, { title: string; exitCode?: number }>();
  private readonly denied: { title: string; by: string }[] = [];

  take(event: SessionEvent): void {
    const piece = this.fold.take(event);
    const view = piece?.type === "tool" && viewOf(piece.call);
    if (piece?.type === "tool" && view && view.status === "failed")
      this.failed.set(piece.call.seq, { title: view.title, exitCode: view.exitCode });
    if (event.kind === "permission_decision" && event.outcome === "denied")
      this.denied.push({ title: event.title, by: event.by });
  }

  get toolCalls() {
    return { denied: this.denied, failed: [...this.failed.values()] };
  }
}
