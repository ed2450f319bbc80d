import { useState } from "react";
import { WORKER_CAN_MEND } from "../../protocol/errors.js";
import type { Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import { useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { Problem } from "../parts.js";

/** `shown` is the diff on the page. Only that is landed. */
export function LandControls({ row, shown }: { row: Row; shown: { commit?: string } | undefined }) {
  const { sessionId, landFailure } = row;
  const action = useAction();
  const [squash, setSquash] = useState(false);
  const isLanding = row.activity === "landing";
  const problem = landFailure?.message ?? action.error;
  const send = (prompt: string) => action.run(() => daemon.call("_acpmux/send", { sessionId, prompt, literal: true }));
  return (
    <>
      <label className="check">
        <input type="checkbox" checked={squash} onChange={({ target }) => setSquash(target.checked)} /> Squash
      </label>
      <button
        type="button"
        className="primary"
        disabled={isOccupied(row.state) || action.busy || !shown}
        title={
          isOccupied(row.state) ? "It can be landed once its turn is over." : "Merge it, if the project's check passes"
        }
        onClick={() => action.run(() => daemon.call("_acpmux/land", { sessionId, squash, expect: shown?.commit }))}
      >
        {isLanding ? "Landing…" : "Land"}
      </button>
      {problem && !isLanding && (
        <div className="land-problem">
          <Problem>{problem}</Problem>
          {WORKER_CAN_MEND.some((reason) => reason === landFailure?.reason) && (
            <button type="button" disabled={action.busy} onClick={() => send(problem)}>
              Send that to {row.name}
            </button>
          )}
        </div>
      )}
    </>
  );
}
