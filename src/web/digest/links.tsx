import type { Member } from "../../protocol/methods/digest.js";
import { daemon } from "../daemon.js";
import { sessionLink } from "../route.js";

/** A removed session has no page to go to. */
export function Name({ member, view, children }: { member: Member; view?: "evidence"; children?: string }) {
  const text = children ?? member.name;
  if (member.outcome === "removed") return <span className="name">{text}</span>;
  return (
    <a className="name" href={sessionLink(member.sessionId, view)}>
      {text}
    </a>
  );
}

export function Links({ member: { sessionId, name } }: { member: Member }) {
  const row = daemon.board.rows.get(sessionId);
  if (!row) return null;
  return (
    <span className="links">
      <a href={sessionLink(sessionId, "evidence")} aria-label={`Evidence of ${name}`}>
        evidence
      </a>
      {(row.worktree || row.landed) && (
        <a href={sessionLink(sessionId, "changes")} aria-label={`Diff of ${name}`}>
          diff
        </a>
      )}
    </span>
  );
}
