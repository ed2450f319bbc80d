import { useMemo, useRef, useState } from "react";
import { VList, type VListHandle } from "virtua";
import { counted } from "../../protocol/row-text.js";
import type { ChangedFile } from "../../protocol/rows.js";
import { DiffRowView, FileLabel } from "./diff-row-view.js";
import type { DiffRow } from "./diff-rows.js";
import type { Comments } from "./use-comments.js";

/** The list of files and their lines. On a narrow screen the list takes the place of the lines while it is open. */
export function DiffView({ files, rows, comments }: { files: ChangedFile[]; rows: DiffRow[]; comments: Comments }) {
  const list = useRef<VListHandle>(null);
  const [isListOpen, setListOpen] = useState(false);
  const [folded, setFolded] = useState(new Set<string>());
  const shown = useMemo(
    () => rows.filter(({ type, file }) => type === "file" || !folded.has(file.path)),
    [rows, folded],
  );
  const areAllFolded = files.every(({ path }) => folded.has(path));

  function fold(path: string, isFolded: boolean): void {
    setFolded(new Set(isFolded ? [...folded, path] : [...folded].filter((each) => each !== path)));
  }

  function goTo(file: ChangedFile): void {
    setListOpen(false);
    fold(file.path, false);
    list.current?.scrollToIndex(shown.findIndex((row) => row.file === file));
  }

  return (
    <>
      <div className="file-tools">
        <button
          type="button"
          className="quiet narrow-only"
          aria-expanded={isListOpen}
          onClick={() => setListOpen(!isListOpen)}
        >
          {isListOpen ? "Back to the diff" : `List ${counted(files.length, "file")}`}
        </button>
        <button
          type="button"
          className="quiet"
          onClick={() => setFolded(new Set(areAllFolded ? [] : files.map(({ path }) => path)))}
        >
          {areAllFolded ? "Unfold all" : "Fold all"}
        </button>
      </div>
      <div className="review">
        <nav aria-label="Files" className={isListOpen ? undefined : "wide-only"}>
          <VList data={files}>
            {(file) => (
              <button key={file.path} type="button" onClick={() => goTo(file)}>
                <FileLabel file={file} />
              </button>
            )}
          </VList>
        </nav>
        <VList ref={list} className="patch" data={shown} tabIndex={0} role="region" aria-label="Diff">
          {(row, index) => {
            const isFolded = folded.has(row.file.path);
            return (
              <DiffRowView key={index} {...{ row, comments, isFolded }} onFold={() => fold(row.file.path, !isFolded)} />
            );
          }}
        </VList>
      </div>
    </>
  );
}
