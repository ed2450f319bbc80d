import type { Plan } from "../../protocol/plan.js";
import { revealHidden } from "../../protocol/request-text.js";
import { costText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { State, WithCode } from "../parts.js";
import { sessionLink } from "../route.js";

export function TicketCard({ row, plan, onOpen }: { row: Row; plan: Plan; onOpen(): void }) {
  const { sessionId, name, title = "", ticket, activity = "", landed } = row;
  const note = plan.waitText(row) || (ticket === "working" ? activity : "");
  return (
    <article className={`ticket panel ${ticket}`} aria-label={name}>
      <a className="name" href={sessionLink(sessionId, landed ? "evidence" : undefined)}>
        {name}
      </a>
      <p className="about">{revealHidden(title)}</p>
      <p className="standing">
        <State row={row} />
        <span className="muted">{costText(row.treeUsage)}</span>
      </p>
      {note && (
        <p className="note muted">
          <WithCode text={revealHidden(note)} />
        </p>
      )}
      {ticket === "landed" && landed?.evidence?.weakened.length ? (
        <span className="tag danger">weakened tests</span>
      ) : null}
      {ticket === "blocked" && (
        <button type="button" onClick={onOpen}>
          Revive or drop
        </button>
      )}
    </article>
  );
}
