import { type Ref, useMemo, useState } from "react";
import { VList } from "virtua";
import { revealHidden } from "../../protocol/request-text.js";
import { changesText, costText, runnerText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { useDaemon } from "../daemon.js";
import { Empty, State } from "../parts.js";
import { sessionLink } from "../route.js";
import { TranscriptHits } from "./transcript-hits.js";
import { FILTERS, type Filter, summaryUnder, visibleRows } from "./visible-rows.js";

const INDENT_PX = 16;
const MAX_INDENTS = 6;

export function Sessions({ search, currentId }: { search: Ref<HTMLInputElement>; currentId: string | undefined }) {
  const { rows } = useDaemon();
  const [query, setQuery] = useState("");
  const [filter, setFilter] = useState<Filter>("All");
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const visible = useMemo(() => visibleRows(rows, filter, query, folded), [rows, filter, query, folded]);
  const parents = useMemo(() => new Set(rows.map(({ parent }) => parent)), [rows]);
  const toggle = (id: string) => {
    const next = new Set(folded);
    if (!next.delete(id)) next.add(id);
    setFolded(next);
  };
  return (
    <aside className="sessions" aria-label="Sessions">
      <input
        ref={search}
        type="search"
        aria-label="Search sessions and transcripts"
        placeholder="Search sessions and transcripts"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
      />
      <div className="filters">
        {(Object.keys(FILTERS) as Filter[]).map((name) => (
          <button key={name} type="button" aria-pressed={name === filter} onClick={() => setFilter(name)}>
            {name} <span className="muted">{rows.filter(FILTERS[name]).length}</span>
          </button>
        ))}
      </div>
      {visible.length === 0 ? (
        <Empty title={rows.length === 0 ? "No sessions yet" : "No session matches"}>
          {rows.length === 0 && (
            <p>
              Start one here, or with <code>acpmux run</code>.
            </p>
          )}
        </Empty>
      ) : (
        <VList className="tree" data={visible}>
          {({ row, trail }) => (
            <div
              key={row.sessionId}
              className={row.sessionId === currentId ? "branch current" : "branch"}
              style={{ paddingLeft: Math.min(trail.length, MAX_INDENTS) * INDENT_PX }}
            >
              {parents.has(row.sessionId) && (
                <button
                  type="button"
                  className="fold"
                  aria-label={`Sub-sessions of ${row.name}`}
                  aria-expanded={!folded.has(row.sessionId)}
                  onClick={() => toggle(row.sessionId)}
                />
              )}
              <SessionLink row={row} below={folded.has(row.sessionId) ? summaryUnder(rows, row) : ""} />
            </div>
          )}
        </VList>
      )}
      {query.trim() && <TranscriptHits query={query} />}
    </aside>
  );
}

function SessionLink({ row, below }: { row: Row; below: string }) {
  const { plan } = useDaemon();
  const ofTickets = plan.progressText(row) || plan.waitText(row);
  return (
    <a href={sessionLink(row.sessionId)} title={row.levelFrom}>
      <span className="name">{row.name}</span>
      <State row={row} />
      <span className="facts">
        {below && <strong className="unasked">{below} below · </strong>}
        {ofTickets && `${ofTickets} · `}
        {row.activity && `${revealHidden(row.activity)} · `}
        {changesText(row) && <span className={row.conflicts && "unasked"}>{changesText(row)} · </span>}
        {row.harness}
        {row.runner && ` ${runnerText(row)}`} · {row.sandbox && "sandboxed · "}
        <span className={row.modeRank === "asking" || row.sandbox ? undefined : "unasked"}>
          {row.mode ?? "its own mode"}
        </span>{" "}
        · {row.levelFrom}
      </span>
      <span className="cost">{costText(row.treeUsage)}</span>
    </a>
  );
}
