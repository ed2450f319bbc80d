import { useMemo, useRef } from "react";
import { VList, type VListHandle } from "virtua";
import { changesText, counted } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { useDraft } from "../drafts.js";
import { Empty, Problem } from "../parts.js";
import { usePreference } from "../preferences.js";
import { LandEvidence, Weakened } from "../session/land-evidence.js";
import type { LineComment } from "./comments.js";
import { reviewPrompt } from "./comments.js";
import { DiffRowView, FileLabel } from "./diff-row-view.js";
import { diffRows } from "./diff-rows.js";
import { LandControls } from "./land-controls.js";

export function ChangesTab({ row }: { row: Row }) {
  return row.worktree || row.landed ? <Review row={row} /> : <Empty title="It has no worktree" />;
}

function Review({ row }: { row: Row }) {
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
  const [comments, setComments] = useDraft<LineComment[]>(`comments ${sessionId}`, []);
  const action = useAction();
  const list = useRef<VListHandle>(null);
  const rows = useMemo(
    () => (result ? diffRows(result.files, result.patch, layout === "split") : []),
    [result, layout],
  );
  const written = comments.filter(({ text }) => text.trim());
  const send = () =>
    daemon
      .call("_acpmux/send", { sessionId, prompt: reviewPrompt(written), literal: true })
      .then(() => setComments(undefined));

  return (
    <div className="changes">
      <div className="toolbar">
        <span className={row.conflicts ? "unasked" : "muted"}>{changesText(row)}</span>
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
        {row.worktree && !result?.landed && <LandControls row={row} shown={result} />}
        {!result?.landed && <Weakened weakened={result?.weakened ?? row.weakened} />}
        {row.landed && (result?.landed || !row.changes?.files) && <LandEvidence row={row} landed={row.landed} />}
        <Problem>
          {error ??
            action.error ??
            (result?.truncated ? "The patch is too large to show whole. `acpmux diff` takes paths." : undefined)}
        </Problem>
      </div>
      {result?.files.length === 0 && <Empty title="Nothing has changed" />}
      {!result && !error && <p className="muted loading">Loading…</p>}
      {result && result.files.length > 0 && (
        <div className="review">
          <nav aria-label="Files" className="wide-only">
            <VList data={result.files}>
              {(file) => (
                <button
                  key={file.path}
                  type="button"
                  title={file.path}
                  onClick={() => list.current?.scrollToIndex(rows.findIndex((each) => each.file === file))}
                >
                  <FileLabel file={file} />
                </button>
              )}
            </VList>
          </nav>
          <VList ref={list} className="patch" data={rows} tabIndex={0} role="region" aria-label="Diff">
            {(each, index) => <DiffRowView key={index} row={each} comments={comments} onComments={setComments} />}
          </VList>
        </div>
      )}
    </div>
  );
}
