import { useMemo } from "react";
import { changesText, counted } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { Empty, Problem } from "../parts.js";
import { usePreference } from "../preferences.js";
import { LandEvidence, Weakened } from "../session/land-evidence.js";
import { reviewPrompt } from "./comments.js";
import { CommentBox } from "./diff-row-view.js";
import { diffRows } from "./diff-rows.js";
import { DiffView } from "./diff-view.js";
import { LandControls } from "./land-controls.js";
import { useComments } from "./use-comments.js";

export function ChangesTab({ row }: { row: Row }) {
  const { sessionId } = row;
  const own = useQuery("_acpmux/diff", { sessionId }, [
    row.changes,
    row.lastTurn?.promptId,
    row.landFailure?.message,
    row.landed?.commit,
  ]);
  // A worktree that was kept after a land has nothing to show, but the land has.
  const wantsLand = Boolean(row.landed?.files) && own.result?.files.length === 0;
  const land = useQuery("_acpmux/diff", wantsLand ? { sessionId, landed: true } : undefined, row.landed?.commit);
  const { result, error } = wantsLand && !land.error ? land : own;
  const [layout, setLayout] = usePreference("diff");
  const action = useAction();
  const rows = useMemo(() => result && diffRows(result.files, result.patch, layout === "split"), [result, layout]);
  const comments = useComments(sessionId, rows);
  const { written } = comments;
  const send = () =>
    daemon.call("_acpmux/send", { sessionId, prompt: reviewPrompt(written), literal: true }).then(comments.discardAll);

  return (
    <div className="changes">
      <div className="toolbar">
        <span className={row.conflicts ? "unasked" : "muted"}>
          {result?.inFolder
            ? "It has no worktree. This is all that changed where it works, by anyone."
            : changesText(row)}
        </span>
        <label className="check wide-only">
          <input
            type="checkbox"
            checked={layout === "split"}
            onChange={({ target }) => setLayout(target.checked ? "split" : "")}
          />{" "}
          Side by side
        </label>
        {written.length > 0 && (
          <button type="button" disabled={action.busy} onClick={() => action.run(send)}>
            Send {counted(written.length, "comment")}
          </button>
        )}
        {row.worktree && !result?.landed && <LandControls row={row} shown={result} unsentComments={written.length} />}
        {!result?.landed && <Weakened weakened={result?.weakened ?? row.weakened} />}
        {row.landed && (result?.landed || !row.changes?.files) && <LandEvidence row={row} landed={row.landed} />}
        <Problem>
          {error ??
            action.error ??
            (result?.truncated ? "The patch is too large to show whole. `acpmux diff` takes paths." : undefined)}
        </Problem>
      </div>
      <div className="outdated">
        {written.map(
          (comment) => comment.isOutdated && <CommentBox key={comment.id} comment={comment} comments={comments} />,
        )}
      </div>
      {result?.files.length === 0 && <Empty title="Nothing has changed" />}
      {!result && !error && <p className="muted loading">Loading…</p>}
      {result && rows && result.files.length > 0 && <DiffView files={result.files} rows={rows} comments={comments} />}
    </div>
  );
}
