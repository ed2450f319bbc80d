import { useState } from "react";
import { type Finding, headlineOf, isGrave } from "../../transcript/digest-findings.js";
import { Claim, WithCode } from "../parts.js";
import { Links, Name } from "./links.js";

const MOST_NAMES = 6;

/** One line that keeps its height, so that the cards below it never move. */
export function Headline({ heading, findings }: { heading: string; findings: Finding[] }) {
  const named = headlineOf(findings);
  return (
    <p className="headline">
      {named.length > 0 && <strong>{heading}</strong>}
      {named.slice(0, MOST_NAMES).map(({ member, text }) => (
        <Name key={member.sessionId} member={member} view="evidence">
          {text}
        </Name>
      ))}
      {named.length > MOST_NAMES && <span className="muted">and {named.length - MOST_NAMES} more</span>}
    </p>
  );
}

export function FindingList({ heading, findings }: { heading: string; findings: Finding[] }) {
  if (findings.length === 0) return null;
  return (
    <section className="findings panel" aria-label={heading}>
      <h2>{heading}</h2>
      {findings.map((finding, index) => (
        <FindingLine key={index} finding={finding} />
      ))}
    </section>
  );
}

function FindingLine({ finding }: { finding: Finding }) {
  const { members, text, quote } = finding;
  const [isOpen, setOpen] = useState(false);
  const shown = isOpen ? members : members.slice(0, MOST_NAMES);
  const only = members.length === 1 ? members[0] : undefined;
  return (
    <div className={isGrave(finding) ? "finding grave" : "finding"}>
      <p>
        {shown.map((member) => (
          <Name key={member.sessionId} member={member} view={only ? undefined : "evidence"} />
        ))}
        {shown.length < members.length && (
          <button type="button" className="quiet" onClick={() => setOpen(true)}>
            and {members.length - shown.length} more
          </button>
        )}
        <span className="what">
          <WithCode text={text} />
        </span>
      </p>
      {only && <Links member={only} />}
      {quote && <Claim text={quote} />}
    </div>
  );
}
