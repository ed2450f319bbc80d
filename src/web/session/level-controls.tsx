import { useState } from "react";
import { POLICIES } from "../../protocol/levels.js";
import type { Params } from "../../protocol/methods/index.js";
import { effectText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { Options, Problem } from "../parts.js";

type Draft = { policy?: string; mode?: string; tree?: boolean };

/** Nothing changes until Apply, and what would change is shown first. */
export function LevelControls({ row, modes }: { row: Row; modes: string[] }) {
  const [draft, setDraft] = useState<Draft>({});
  const policy = draft.policy ?? row.policy ?? "";
  const mode = draft.mode ?? row.mode ?? "";
  // The tree is given what is shown, unless the person chose one half only.
  const both = draft.tree && draft.policy === undefined && draft.mode === undefined;
  const wanted = {
    sessionId: row.sessionId,
    tree: draft.tree,
    policy: both || draft.policy !== undefined ? (POLICIES.find((each) => each === policy) ?? null) : undefined,
    mode: ((both || draft.mode !== undefined) && mode) || undefined,
  };
  return (
    <>
      <label>
        Policy
        <select value={policy} onChange={({ target }) => setDraft({ ...draft, policy: target.value })}>
          <option value="">default</option>
          <Options values={POLICIES} />
        </select>
      </label>
      <label>
        Mode
        <select value={mode} onChange={({ target }) => setDraft({ ...draft, mode: target.value })}>
          {row.mode === null && <option value="">its own</option>}
          <Options values={row.mode === null ? modes : [...modes, row.mode]} />
        </select>
      </label>
      <label className="check">
        <input
          type="checkbox"
          checked={draft.tree ?? false}
          onChange={({ target }) => setDraft({ ...draft, tree: target.checked })}
        />
        Whole tree
      </label>
      <span className="muted why">{row.levelFrom}</span>
      {(wanted.policy !== undefined || wanted.mode) && (
        <Preview key={JSON.stringify(wanted)} wanted={wanted} onDone={() => setDraft({})} />
      )}
    </>
  );
}

function Preview({ wanted, onDone }: { wanted: Params<"_acpmux/set_level">; onDone(): void }) {
  const action = useAction();
  const { result, error, reload } = useQuery("_acpmux/set_level", { ...wanted, dryRun: true });
  const widening = result?.effects.flatMap(({ widens, sessionId }) => (widens ? sessionId : []));
  const apply = () =>
    daemon
      .call("_acpmux/set_level", { ...wanted, widening })
      .then(onDone)
      .finally(reload);
  return (
    <div className="preview">
      <ul>
        {result?.effects.map((effect) => (
          <li key={effect.sessionId} className={effect.widens ? "unasked" : undefined}>
            {effectText(effect)}
          </li>
        ))}
        {result?.effects.length === 0 && <li>No session would run differently now.</li>}
      </ul>
      <Problem>{action.error ?? error}</Problem>
      <div className="actions">
        <button type="button" className="primary" disabled={action.busy || !result} onClick={() => action.run(apply)}>
          Apply
        </button>
        <button type="button" onClick={onDone}>
          Cancel
        </button>
      </div>
    </div>
  );
}
