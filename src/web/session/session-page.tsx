import { useMemo } from "react";
import { BoardTab } from "../board/board-tab.js";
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
  const { requests, plan } = useDaemon();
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
  const hasBoard = plan.ticketsOf(row).length > 0;
  const firstTab = hasBoard && row.backlog && !view.has("at") ? "board" : "transcript";
  const tabs = [...(hasBoard ? ["board"] : []), "transcript", "changes", "evidence"];
  const tab = tabs.find((name) => view.has(name)) ?? firstTab;
  return (
    <div className="session">
      <SessionHead row={row}>
        <nav className="tabs" aria-label="Views">
          {hasBoard && (
            <a href={sessionLink(sessionId, "board")} aria-current={tab === "board" ? "page" : undefined}>
              Board
            </a>
          )}
          <a
            href={sessionLink(sessionId, row.backlog && "transcript")}
            aria-current={tab === "transcript" ? "page" : undefined}
          >
            Transcript
          </a>
          <a href={sessionLink(sessionId, "evidence")} aria-current={tab === "evidence" ? "page" : undefined}>
            Evidence
          </a>
          {(row.worktree || row.landed || !row.ticket) && (
            <a href={sessionLink(sessionId, "changes")} aria-current={tab === "changes" ? "page" : undefined}>
              Changes {row.changes?.files ? <span className="tag">{row.changes.files}</span> : null}
            </a>
          )}
        </nav>
      </SessionHead>
      {tab === "board" && <BoardTab team={row} plan={plan} />}
      {tab === "changes" && <ChangesTab row={row} />}
      {tab === "evidence" && <EvidenceTab row={row} />}
      {tab === "transcript" && (
        <Transcript
          key={`${view}`}
          sessionId={sessionId}
          query={view.get("q") ?? ""}
          at={Number(view.get("at")) || undefined}
        />
      )}
      <CardStack entries={entries} isFramed />
      <Composer row={row} />
    </div>
  );
}
