import type { Member } from "../../protocol/methods/digest.js";
import { changesText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { reachText } from "../../transcript/digest-text.js";
import { REPORT_WORDS, verdictLine } from "../../transcript/evidence-text.js";
import { useDigest } from "../digest/use-digest.js";
import { Ago, Claim, Problem } from "../parts.js";
import { sessionLink } from "../route.js";
import { LandEvidence, Weakened } from "./land-evidence.js";

/** What the agent claims, and apart from that what acpmux has seen. */
export function EvidenceTab({ row }: { row: Row }) {
  const { digest, error } = useDigest(row.sessionId);
  const member = digest?.teams[0]?.members.find(({ sessionId }) => sessionId === row.sessionId);
  return (
    <div className="evidence-tab">
      <div className="page">
        <Problem>{error}</Problem>
        <Claims row={row} member={member} />
        <Seen row={row} member={member} />
      </div>
    </div>
  );
}

function Claims({ row: { sessionId, report }, member }: { row: Row; member: Member | undefined }) {
  const needs = new Set([
    ...(member?.needsPerson ?? []),
    ...(report?.needsPerson && !member ? [report.needsPerson] : []),
  ]);
  const closing = member?.closingWords?.filter((words) => !needs.has(words)) ?? [];
  return (
    <section className="evidence panel" aria-label="What it says">
      <h2>
        What it says{" "}
        <span className="muted">
          Nothing has checked this. <a href={sessionLink(sessionId)}>Read all of it</a>
        </span>
      </h2>
      {needs.size > 0 && <h3 className="tone-attention">Needs you</h3>}
      {[...needs].map((text) => (
        <Claim key={text} text={text} />
      ))}
      {report ? (
        <>
          <h3>
            Its report: {REPORT_WORDS[report.status]}{" "}
            <span className="muted">
              <Ago at={report.at} />
              {report.outdated && ", and it has been given more work since"}
            </span>
          </h3>
          <Claim text={report.summary} />
          {report.notTested && <h3>Not tested</h3>}
          {report.notTested && <Claim text={report.notTested} />}
        </>
      ) : (
        <p className="muted">It has made no report.</p>
      )}
      {closing.length > 0 && <h3>Its closing words</h3>}
      {closing.map((text) => (
        <Claim key={text} text={text} />
      ))}
    </section>
  );
}

function Seen({ row, member }: { row: Row; member: Member | undefined }) {
  const { landed, changes, weakened, landFailure } = row;
  const earlier = member?.landed.filter(({ commit }) => commit !== landed?.commit) ?? [];
  // Only the digest knows that a land has been undone together with its lead's.
  const followed = member?.landed.find(({ commit }) => commit === landed?.commit);
  const latest = landed && { ...landed, ...followed, undone: landed.undone ?? followed?.undone };
  const reach = member && reachText(member);
  const failures = member?.failures ?? (landFailure ? [landFailure.message] : []);
  return (
    <section className="evidence panel" aria-label="What acpmux has seen">
      <h2>What acpmux has seen</h2>
      {changes?.files ? (
        <p>Not landed yet: {changesText(row)}</p>
      ) : (
        !landed && <p className="muted">It has landed nothing.</p>
      )}
      <Weakened weakened={weakened} />
      {failures.map((text, index) => (
        <p key={index} className="tone-problem">
          {text}
        </p>
      ))}
      {latest && <LandEvidence row={row} landed={latest} />}
      {reach && <p>{reach}</p>}
      {earlier.toReversed().map((land) => (
        <LandEvidence key={land.commit} row={row} landed={land} />
      ))}
      {member?.verdicts?.map((verdict, index) => (
        <div key={index}>
          <p className={verdict.status === "reject" ? "tone-problem" : undefined}>
            {verdictLine(verdict)}
            {!row.host && (
              <>
                . <a href={sessionLink(verdict.session)}>Its transcript</a>
              </>
            )}
          </p>
          {verdict.summary && <Claim text={verdict.summary} />}
        </div>
      ))}
    </section>
  );
}
