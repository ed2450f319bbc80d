import { useMemo } from "react";
import { daemon, useDaemon } from "../daemon.js";
import { CardStack } from "../inbox/card-stack.js";
import { entriesOf } from "../inbox/entries.js";
import { Empty } from "../parts.js";
import { Composer } from "./composer.js";
import { SessionHead } from "./session-head.js";
import { Transcript } from "./transcript.js";

export function SessionPage({ sessionId }: { sessionId: string }) {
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
      <SessionHead row={row} />
      <Transcript sessionId={sessionId} />
      <CardStack entries={entries} />
      <Composer row={row} />
    </div>
  );
}
