import { useEffect, useEffectEvent, useState } from "react";
import { WORKER_CAN_MEND } from "../../protocol/errors.js";
import { counted } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { Confirmed, Problem } from "../parts.js";

interface Props {
  row: Row;
  /** The diff on the page. Only that is landed. */
  shown: { commit?: string } | undefined;
  unsentComments: number;
}

export function LandControls({ row, shown, unsentComments }: Props) {
  const { sessionId, landFailure, target } = row;
  const action = useAction();
  const [squash, setSquash] = useState(false);
  // A refusal was about the work and the turn as they were then.
  const moment = `${shown?.commit} ${row.lastTurn?.promptId} ${landFailure?.reason}`;
  const forgetRefusal = useEffectEvent((_moment: string) => action.clear());
  useEffect(() => void forgetRefusal(moment), [moment]);
  const isLanding = action.busy || row.activity === "landing" || row.activity === "in review";
  const obstacle = isLanding ? undefined : obstacleIn(row);
  const land = () => daemon.call("_acpmux/land", { sessionId, squash, expect: shown?.commit });
  return (
    <>
      <label className="check">
        <input type="checkbox" checked={squash} onChange={({ target }) => setSquash(target.checked)} /> Squash
      </label>
      <Confirmed
        className="primary"
        question={
          unsentComments > 0 &&
          `You have ${counted(unsentComments, "comment")} that ${row.name} has not been sent. Land it as it is?`
        }
        disabled={isLanding || obstacle !== undefined || !shown}
        onConfirm={() => action.run(land)}
      >
        {isLanding ? "Landing…" : target ? `Land on ${target}` : "Land"}
      </Confirmed>
      {obstacle && <span className="muted">{obstacle}</span>}
      {!isLanding && (landFailure || action.error) && (
        <Failure row={row} message={landFailure?.message ?? action.error ?? ""} />
      )}
    </>
  );
}

function obstacleIn({ turnId, queued, state }: Row): string | undefined {
  if (turnId) return "It can be landed once its turn is over.";
  if (queued > 0) return "It has prompts queued. Let them run, or withdraw them.";
  return state === "starting" ? "It is still starting." : undefined;
}

function Failure({ row: { sessionId, name, landFailure }, message }: { row: Row; message: string }) {
  const action = useAction();
  const send = () => daemon.call("_acpmux/send", { sessionId, prompt: message, literal: true });
  return (
    <div className="land-problem">
      <Problem>{action.error ?? message}</Problem>
      {WORKER_CAN_MEND.some((reason) => reason === landFailure?.reason) && (
        <button type="button" disabled={action.busy} onClick={() => action.run(send)}>
          Send that to {name}
        </button>
      )}
    </div>
  );
}
