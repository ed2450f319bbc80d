import { useState } from "react";
import { VList } from "virtua";
import type { Plan } from "../../protocol/plan.js";
import { matchesWords } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import type { TicketState } from "../../protocol/tickets.js";
import { BlockedDialog } from "./blocked-dialog.js";
import { TicketCard } from "./ticket-card.js";

/** The states that pass quickly share a column, so that the columns stand still. Each card there names its own. */
const COLUMNS: Record<TicketState, string> = {
  blocked: "Blocked",
  waiting: "Waiting",
  working: "Under way",
  checking: "Under way",
  reviewing: "Under way",
  landed: "Landed",
  undone: "Undone",
};

export function BoardTab({ team, plan }: { team: Row; plan: Plan }) {
  const [query, setQuery] = useState("");
  const [openId, setOpenId] = useState<string>();
  const tickets = plan.ticketsOf(team);
  const count = (state: TicketState) => tickets.filter(({ ticket }) => ticket === state).length;
  const headings = [...new Set(Object.values(COLUMNS))].filter((each) => each !== COLUMNS.undone || count("undone"));
  const matching = tickets.filter((row) => matchesWords(row, query));
  const open = tickets.find(({ sessionId }) => sessionId === openId);
  return (
    <div className="board">
      <header>
        <progress value={count("landed")} max={tickets.length} aria-label="Tickets landed" />
        <p>{plan.summaryText(team)}</p>
        <input
          type="search"
          aria-label="Find a ticket"
          placeholder="Find a ticket"
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
      </header>
      <div className="columns">
        {headings.map((heading) => {
          const rows = matching.filter(({ ticket }) => ticket && COLUMNS[ticket] === heading);
          return (
            <section key={heading} aria-label={heading} className={rows.length > 0 ? undefined : "vacant"}>
              <h2>
                {heading} <span className="muted">{rows.length}</span>
              </h2>
              <VList data={rows}>
                {(row) => <TicketCard key={row.sessionId} {...{ row, plan }} onOpen={() => setOpenId(row.sessionId)} />}
              </VList>
            </section>
          );
        })}
      </div>
      {open && <BlockedDialog row={open} plan={plan} onClose={() => setOpenId(undefined)} />}
    </div>
  );
}
