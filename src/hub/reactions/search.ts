import type { Hit } from "../../protocol/rows.js";
import type { Store } from "../../store/store.js";
import { clock, type Timer } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import { maskSecrets } from "../secrets.js";
import type { Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";

/** A turn is indexed once this long has passed, so that a run of quick turns is indexed together. */
const INDEX_AFTER_MS = 2000;
const SLICE_MS = 10;
const CONTEXT_CHARS = 70;

/** Keeps the search index close behind the journal, and searches it. */
export class Search {
  private readonly behind = new Set<Session>();
  private timer: Timer | undefined;
  /** The `seq` that each session was known to be indexed to, which spares a search a query for each. */
  private readonly indexedTo = new WeakMap<Session, number>();

  constructor(
    private readonly store: Store,
    private readonly sessions: Sessions,
  ) {}

  readonly reactions: Reactions = {
    turn_ended: ({ session }) => {
      this.behind.add(session);
      this.timer ??= clock.after(INDEX_AFTER_MS, () => this.indexBehind());
    },
  };

  /** With `masked`, for an agent, a passage is masked before it is cut and must match without its secrets. */
  async find(
    query: string,
    { within, among, limit, masked }: { within?: Session; among?: Session[]; limit: number; masked: boolean },
  ) {
    const scope = within ? [within] : (among ?? this.sessions.all());
    await this.catchUp(scope);
    const byJournalId = new Map(scope.map((session) => [session.record.journalId, session]));
    const words = folded(query).match(/[\p{L}\p{N}]+/gu) ?? [];
    const hits: Hit[] = [];
    for (const { journalId, seq, text } of this.store.search.find(query, within?.record.journalId)) {
      const session = byJournalId.get(journalId);
      const shown = masked ? maskSecrets(text) : text;
      if (!session || (shown !== text && !words.every((word) => folded(shown).includes(word)))) continue;
      hits.push({ sessionId: session.id, name: session.name, seq, snippet: around(shown, [folded(query), ...words]) });
      if (hits.length >= limit) break;
    }
    return hits;
  }

  private indexBehind(): void {
    const sessions = [...this.behind];
    this.behind.clear();
    this.timer = undefined;
    // A full disk is reported elsewhere, and the next search catches up.
    if (!this.store.committer.problem) this.catchUp(sessions).catch(() => {});
  }

  private async catchUp(sessions: Session[]): Promise<void> {
    const { committer, journal, search } = this.store;
    let sliceEnds = clock.now() + SLICE_MS;
    for (const session of sessions) {
      const newest = journal.committedSeq(session.record.journalId);
      if (this.indexedTo.get(session) === newest) continue;
      for (let more = true; more && this.sessions.has(session); ) {
        more = search.advance(session.record.journalId);
        // Most of the work is done by the commit, so each full page gets one of its own.
        if (!more && clock.now() < sliceEnds) continue;
        await Promise.all([committer.committed(), new Promise(setImmediate)]);
        sliceEnds = clock.now() + SLICE_MS;
      }
      this.indexedTo.set(session, newest);
    }
    await committer.committed();
  }
}

/** Lower case and without accents, as the index has it. */
function folded(text: string): string {
  return text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
}

/** The text around the first of `needles` that it holds. */
function around(text: string, needles: string[]): string {
  const haystack = folded(text);
  const needle = needles.find((each) => haystack.includes(each)) ?? "";
  const start = Math.max(0, haystack.indexOf(needle) - CONTEXT_CHARS);
  const end = start + 2 * CONTEXT_CHARS + needle.length;
  const cut = text.slice(start, end).replace(/\s+/g, " ").trim();
  return `${start > 0 ? "…" : ""}${cut}${end < text.length ? "…" : ""}`;
}
