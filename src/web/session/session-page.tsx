import { useMemo } from "react";
import { ChangesTab } from "../changes/changes-tab.js";
import { daemon, useDaemon } from "../daemon.js";
import { CardStack } from "../inbox/card-stack.js";
import { entriesOf } from "../inbox/entries.js";
import { Empty } from "../parts.js";
import { sessionLink } from "../route.js";
import { Composer } from "./composer.js";
import { SessionHead } from "./session-head.js";
import { Transcript } from "./transcript.js";

export function SessionPage({ sessionId, view }: { sessionId: string; view: URLSearchParams }) {
  const { requests } = useDaemon();
  const entries = useMemo(
    () => entriesOf(requests.filter((request) => request.sessionId === sessionId)),
    [requests, sessionId],
  );
  const row = daemon.board.rows.get(sessionId);
  if (!row) {
    return (
      <Empty title="There is no such session">
        <p>It may have been removed.</p>
      </Empty>
    );
  }
  return (
    <div className="session">
      <SessionHead row={row}>
        {(row.worktree || row.landed) && (
          <nav className="tabs" aria-label="Views">
            <a href={sessionLink(sessionId)} aria-current={view.has("changes") ? undefined : "page"}>
              Transcript
            </a>
            <a href={`${sessionLink(sessionId)}?changes`} aria-current={view.has("changes") ? "page" : undefined}>
              Changes {row.changes?.files ? <span className="tag">{row.changes.files}</span> : null}
            </a>
          </nav>
        )}
      </SessionHead>
      {view.has("changes") ? (
        <ChangesTab row={row} />
      ) : (
        <Transcript key={view.get("at")} sessionId={sessionId} at={Number(view.get("at")) || undefined} />
      )}
      <CardStack entries={entries} />
      <Composer row={row} />
    </div>
  );
}
