import { revealHidden } from "../../protocol/request-text.js";
import type { ChangedFile } from "../../protocol/rows.js";
import { Highlighted } from "../text/highlight.js";
import { type PlacedComment, placeOf } from "./comments.js";
import type { DiffRow } from "./diff-rows.js";
import type { Comments } from "./use-comments.js";

const LINE_CHARS = 2000;
const SIGN_CLASSES: Record<string, string> = { "+": "line added", "-": "line removed" };

interface Props {
  row: DiffRow;
  comments: Comments;
  isFolded: boolean;
  onFold(): void;
}

export function DiffRowView({ row, comments, isFolded, onFold }: Props) {
  const { file } = row;
  if (row.type === "hunk") return <div className="hunk">{revealHidden(row.text)}</div>;
  if (row.type === "file")
    return (
      <h2>
        <button type="button" className="file-head" aria-expanded={!isFolded} onClick={onFold}>
          <FileLabel file={file} />
        </button>
      </h2>
    );
  return (
    <div>
      <div className="lines">
        {row.lines.map((line, side) =>
          line ? (
            <div key={side} className={SIGN_CLASSES[line.sign] ?? "line"}>
              <button
                type="button"
                aria-label={`Comment on ${placeOf(file.path, line)}`}
                onClick={() => comments.open(file, line)}
              >
                {row.lines.length > 1 && side === 0 ? line.before : (line.after ?? line.before)}
              </button>
              <span className="sign">{line.sign}</span>
              <code>
                <Highlighted
                  code={revealHidden(line.text.slice(0, LINE_CHARS))}
                  language={file.path.split(".").at(-1) ?? ""}
                />
                {line.text.length > LINE_CHARS && (
                  <span className="tag warning">{line.text.length - LINE_CHARS} more characters</span>
                )}
              </code>
            </div>
          ) : (
            <div key={side} className="line absent" />
          ),
        )}
      </div>
      {[...new Set(row.lines)]
        .flatMap((line) => (line ? comments.on(file, line) : []))
        .map((comment) => (
          <CommentBox key={comment.id} comment={comment} comments={comments} />
        ))}
    </div>
  );
}

export function CommentBox({
  comment: { id, path, line, text, isOutdated },
  comments,
}: {
  comment: PlacedComment;
  comments: Comments;
}) {
  return (
    <div className="comment">
      <p className="muted">
        {isOutdated && <span className="tag warning">outdated</span>} {revealHidden(placeOf(path, line))}
        {isOutdated && (
          <>
            {" "}
            was <code>{revealHidden(line.text.slice(0, 200))}</code>
          </>
        )}
      </p>
      <textarea
        aria-label={`Your comment on ${placeOf(path, line)}`}
        placeholder="What should change here?"
        data-id={id}
        ref={comments.focusIfNew}
        value={text}
        onChange={({ target }) => comments.write(id, target.value)}
      />
      <button type="button" onClick={() => comments.discard(id)}>
        Discard
      </button>
    </div>
  );
}

export function FileLabel({ file: { path, from, status, added, removed, binary, runsCode } }: { file: ChangedFile }) {
  return (
    <>
      <span className="file-name">{revealHidden(from === undefined ? path : `${from} → ${path}`)}</span>
      {status !== "modified" && <span className="tag">{status}</span>}
      {runsCode && <span className="tag warning">runs code</span>}
      <span className="counts muted">{binary ? "binary" : `+${added} -${removed}`}</span>
    </>
  );
}
