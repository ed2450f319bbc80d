import type { Digest } from "../../protocol/methods/digest.js";
import { clockTime, costText } from "../../protocol/row-text.js";
import { isOccupied } from "../../protocol/states.js";
import { digestLines, extentOf, teamSummary } from "../../transcript/digest-text.js";
import { useQuery } from "../calls.js";
import { useDaemon } from "../daemon.js";
import { Problem } from "../parts.js";
import { sessionLink } from "../route.js";

const MAX_TEAMS = 10;
const MAX_MEMBERS = 40;

/** What has happened in the last day, for whoever comes back to it. */
export function DigestView() {
  const { rows } = useDaemon();
  // Asked for again when the number of resting sessions changes, and not on every event.
  const { result, error } = useQuery("_acpmux/digest", {}, [
    rows.length,
    rows.filter(({ state }) => !isOccupied(state)).length,
  ]);
  return (
    <>
      <Problem>{error}</Problem>
      {result?.teams
        .toReversed()
        .slice(0, MAX_TEAMS)
        .map((team) => (
          <Team key={team.sessionId} team={team} />
        ))}
      {result && result.teams.length > MAX_TEAMS && (
        <p className="muted">
          <code>acpmux digest</code> has the earlier teams.
        </p>
      )}
    </>
  );
}

function Team({ team }: { team: Digest["teams"][number] }) {
  const { from = 0, to = 1 } = extentOf(team) ?? {};
  const percent = (ms: number) => `${(100 * ms) / (to - from)}%`;
  return (
    <section className="team panel" aria-label={`Digest of ${team.name}`}>
      <header>
        <h2>{team.name}</h2>
        <span className="muted">{teamSummary(team)}</span>
        {from > 0 && (
          <span className="muted counts">
            {clockTime(from)} to {clockTime(to)}
          </span>
        )}
      </header>
      {team.members.slice(0, MAX_MEMBERS).map((member) => (
        <div key={member.sessionId} className="member">
          <a href={sessionLink(member.sessionId)}>{member.name}</a>
          <span className="muted">{[member.state, costText(member.usage)].filter(Boolean).join(" · ")}</span>
          <span className="timeline">
            {member.timeline.slice(-200).map((span) => (
              <span
                key={span.from}
                className={span.kind}
                title={`${span.kind} from ${clockTime(span.from)}`}
                style={{ left: percent(span.from - from), width: percent(span.to - span.from) }}
              />
            ))}
          </span>
          {member.reply && <p className="muted reply">{member.reply}</p>}
          {digestLines(member).map(({ text, tone }, index) => (
            <p key={index} className={`tone-${tone}`}>
              {text}
            </p>
          ))}
        </div>
      ))}
      {team.members.length > MAX_MEMBERS && (
        <p className="member muted">and {team.members.length - MAX_MEMBERS} more</p>
      )}
    </section>
  );
}
