import { revealHidden } from "../../protocol/request-text.js";
import type { ChangedFile } from "../../protocol/rows.js";
import { Highlighted } from "../text/highlight.js";
import type { LineComment } from "./comments.js";
import { placeOfLine } from "./comments.js";
import type { DiffRow, Line } from "./diff-rows.js";

const LINE_CHARS = 2000;
const SIGN_CLASSES: Record<string, string> = { "+": "line added", "-": "line removed" };

interface Props {
  row: DiffRow;
  comments: LineComment[];
  onComments(comments: LineComment[]): void;
}

export function DiffRowView({ row, comments, onComments }: Props) {
  const { file } = row;
  if (row.type === "hunk") return <div className="hunk">{revealHidden(row.text)}</div>;
  if (row.type === "file")
    return (
      <h2 className="file-head">
        <FileLabel file={file} />
      </h2>
    );
  const places = row.lines.flatMap((line) => (line ? placeOfLine(file, line) : []));
  const without = (place: string) => comments.filter((comment) => comment.place !== place);
  const open = (line: Line) => {
    const place = placeOfLine(file, line);
    if (without(place).length === comments.length) onComments([...comments, { place, code: line.text, text: "" }]);
  };
  return (
    <div>
      <div className="lines">
        {row.lines.map((line, side) =>
          line ? (
            <div key={side} className={SIGN_CLASSES[line.sign] ?? "line"}>
              <button type="button" aria-label={`Comment on ${placeOfLine(file, line)}`} onClick={() => open(line)}>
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
      {comments
        .filter(({ place }) => places.includes(place))
        .map((comment) => (
          <div key={comment.place} className="comment">
            <textarea
              aria-label={`Your comment on ${comment.place}`}
              placeholder="What should change here?"
              ref={comment.text ? undefined : takeFocus}
              value={comment.text}
              onChange={({ target }) =>
                onComments(comments.map((each) => (each === comment ? { ...comment, text: target.value } : each)))
              }
            />
            <button type="button" onClick={() => onComments(without(comment.place))}>
              Discard
            </button>
          </div>
        ))}
    </div>
  );
}

function takeFocus(field: HTMLElement | null): void {
  field?.focus({ preventScroll: true });
}

export function FileLabel({ file: { path, from, status, added, removed, binary, runsCode } }: { file: ChangedFile }) {
  return (
    <>
      <span className="call">{revealHidden(from === undefined ? path : `${from} → ${path}`)}</span>
      {status !== "modified" && <span className="tag">{status}</span>}
      {runsCode && <span className="tag warning">runs code</span>}
      <span className="counts muted">{binary ? "binary" : `+${added} -${removed}`}</span>
    </>
  );
}
