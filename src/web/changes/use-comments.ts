import { useCallback, useMemo, useRef } from "react";
import type { ChangedFile } from "../../protocol/rows.js";
import { useDraft } from "../drafts.js";
import { followCode, type LineComment, newComment, placeOf } from "./comments.js";
import type { DiffRow, Line } from "./diff-rows.js";

export type Comments = ReturnType<typeof useComments>;

/** The person's unsent comments on a diff. `rows` is undefined until that has loaded. */
export function useComments(sessionId: string, rows: DiffRow[] | undefined) {
  const [drafts, setDrafts] = useDraft<LineComment[]>(`line comments ${sessionId}`, []);
  const all = useMemo(() => (rows ? followCode(drafts, rows) : []), [drafts, rows]);
  const justOpened = useRef<string>(undefined);
  const on = ({ path }: ChangedFile, line: Line) =>
    all.filter((each) => !each.isOutdated && placeOf(each.path, each.line) === placeOf(path, line));
  return {
    on,
    written: all.filter(({ text }) => text.trim()),
    open(file: ChangedFile, line: Line): void {
      if (on(file, line).length > 0) return;
      const comment = newComment(file, line);
      justOpened.current = comment.id;
      setDrafts([...drafts, comment]);
    },
    /** A box is drawn anew whenever it scrolls into view, and may take the focus only the first time. */
    focusIfNew: useCallback((box: HTMLElement | null) => {
      if (!box || box.dataset.id !== justOpened.current) return;
      justOpened.current = undefined;
      box.focus();
    }, []),
    write: (id: string, text: string) => setDrafts(drafts.map((each) => (each.id === id ? { ...each, text } : each))),
    discard: (id: string) => setDrafts(drafts.filter((each) => each.id !== id)),
    discardAll: () => setDrafts(undefined),
  };
}
