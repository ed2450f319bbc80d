import { useState } from "react";
import type { Team } from "../../protocol/methods/digest.js";
import { clockTime, costText } from "../../protocol/row-text.js";
import { findingsOf } from "../../transcript/digest-findings.js";
import {
  briefOf,
  claimsOf,
  extentOf,
  factsOf,
  isRemoved,
  mainClaim,
  removedTeamsText,
  standingText,
  teamSummary,
} from "../../transcript/digest-text.js";
import { Claim } from "../parts.js";
import { FindingList } from "./findings.js";
import { Links, Name } from "./links.js";

const MAX_TEAMS = 10;

/** What has happened in the last day, for whoever comes back to it. Requests and tasks are left to their cards. */
export function DigestView({ teams }: { teams: Team[] }) {
  const [isWhole, setWhole] = useState(false);
  const { needs, looks, more } = findingsOf(teams, isWhole);
  const present = teams.filter((team) => !isRemoved(team)).toReversed();
  const removed = removedTeamsText(teams, isWhole);
  const isShortened =
    more > 0 || present.length > MAX_TEAMS || present.some((team) => briefOf(team, isWhole).groups.length > 0);
  return (
    <>
      <FindingList heading="Needs you" findings={needs.filter(({ kind }) => kind !== "request" && kind !== "task")} />
      <FindingList heading="Worth a look" findings={looks} />
      {more > 0 && <p className="muted">{more} more deserve a look.</p>}
      {present.slice(0, isWhole ? undefined : MAX_TEAMS).map((team) => (
        <TeamPanel key={team.sessionId} team={team} isWhole={isWhole} />
      ))}
      {removed && <p className="muted">{removed}</p>}
      {isShortened && !isWhole && (
        <p>
          <button type="button" onClick={() => setWhole(true)}>
            Show every session
          </button>
        </p>
      )}
    </>
  );
}

function TeamPanel({ team, isWhole }: { team: Team; isWhole: boolean }) {
  const { from = 0, to = 1 } = extentOf(team) ?? {};
  const { rows, groups } = briefOf(team, isWhole);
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
      {rows.map((member) => {
        const isFirst = member.sessionId === team.sessionId;
        const claim = isFirst ? claimsOf(member).join("\n\n") : mainClaim(member);
        return (
          <div key={member.sessionId} className="member">
            <Name member={member} />
            <span className="muted">{[standingText(member), costText(member.usage)].filter(Boolean).join(" · ")}</span>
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
            <Links member={member} />
            {member.title && <p>{member.title}</p>}
            {claim && <Claim text={claim} isBrief={!isFirst} />}
            {factsOf(member).map((fact, index) => (
              <p key={index} className="muted">
                {fact}
              </p>
            ))}
          </div>
        );
      })}
      {groups.map((group) => (
        <p key={group} className="group muted">
          {group}
        </p>
      ))}
    </section>
  );
}
