import type { Landed, Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import { landText } from "../../transcript/digest-text.js";
import { evidenceLines, weakenedText } from "../../transcript/evidence-text.js";
import { useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { Confirmed, Problem } from "../parts.js";

export function Weakened({ weakened }: Pick<Row, "weakened">) {
  if (!weakened?.length) return null;
  return <p className="problem weakened">Weakened: {weakenedText(weakened, weakened.length)}</p>;
}

export function LandEvidence({ row, landed }: { row: Row; landed: Landed }) {
  const canBeUndone = landed.commit === row.landed?.commit && landed.files > 0 && !landed.undone && !landed.url;
  const { checkedIn, checkedWith = [], weakened } = landed.evidence ?? {};
  const lines = evidenceLines({ ...landed, evidence: landed.evidence && { ...landed.evidence, weakened: [] } });
  return (
    <div className="land">
      <div>
        <h3>{landText(landed)}</h3>
        {checkedIn === "clean" && (
          <p>
            The check ran in a clean checkout{checkedWith.length > 0 && `, with the work of ${checkedWith.join(", ")}`}
          </p>
        )}
        <Weakened weakened={weakened} />
        {lines.map(({ text, isWarning }) => (
          <p key={text} className={isWarning ? "tone-problem" : undefined}>
            {text}
          </p>
        ))}
      </div>
      {canBeUndone && <Undo row={row} />}
    </div>
  );
}

function Undo({ row: { sessionId, name, state } }: { row: Row }) {
  const action = useAction();
  return (
    <>
      <Confirmed
        question={`Undo ${name}'s land? If the check passes without its work, a new commit takes that back on the branch that has it now.`}
        disabled={action.busy || isOccupied(state)}
        onConfirm={() => action.run(() => daemon.call("_acpmux/undo", { sessionId }))}
      >
        {action.busy ? "Undoing…" : "Undo"}
      </Confirmed>
      <Problem>{action.error}</Problem>
    </>
  );
}
