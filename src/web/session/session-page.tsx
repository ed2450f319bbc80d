import { useMemo } from "react";
import { ChangesTab } from "../changes/changes-tab.js";
import { daemon, useDaemon } from "../daemon.js";
import { CardStack } from "../inbox/card-stack.js";
import { entriesOf } from "../inbox/entries.js";
import { Empty } from "../parts.js";
import { sessionLink } from "../route.js";
import { Composer } from "./composer.js";
import { EvidenceTab } from "./evidence-tab.js";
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
  const tab = ["changes", "evidence"].find((name) => view.has(name));
  return (
    <div className="session">
      <SessionHead row={row}>
        <nav className="tabs" aria-label="Views">
          <a href={sessionLink(sessionId)} aria-current={tab ? undefined : "page"}>
            Transcript
          </a>
          <a href={sessionLink(sessionId, "evidence")} aria-current={tab === "evidence" ? "page" : undefined}>
            Evidence
          </a>
          {(row.worktree || row.landed) && (
            <a href={sessionLink(sessionId, "changes")} aria-current={tab === "changes" ? "page" : undefined}>
              Changes {row.changes?.files ? <span className="tag">{row.changes.files}</span> : null}
            </a>
          )}
        </nav>
      </SessionHead>
      {tab === "changes" && <ChangesTab row={row} />}
      {tab === "evidence" && <EvidenceTab row={row} />}
      {!tab && <Transcript key={view.get("at")} sessionId={sessionId} at={Number(view.get("at")) || undefined} />}
      <CardStack entries={entries} />
      <Composer row={row} />
    </div>
  );
}
