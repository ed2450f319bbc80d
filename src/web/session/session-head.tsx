import type { ReactNode } from "react";
import { useState } from "react";
import { budgetText } from "../../protocol/budgets.js";
import { POLICIES } from "../../protocol/levels.js";
import { costText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { type Action, useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { Options, Path, Problem, State } from "../parts.js";

export function SessionHead({ row, children }: { row: Row; children: ReactNode }) {
  const { sessionId } = row;
  const action = useAction();
  const [renaming, setRenaming] = useState(false);
  const [own, tree] = [costText(row.usage), costText(row.treeUsage)];
  const facts = [
    row.model ? `${row.harness}/${row.model}` : row.harness,
    row.cwd,
    row.worktree?.branch,
    own,
    tree !== own && `${tree} with its tree`,
    row.budget && `budget ${budgetText(row.budget)}`,
  ];
  const rename = (name: string) =>
    action.run(() => daemon.call("_acpmux/rename", { sessionId, name }).then(() => setRenaming(false)));
  return (
    <header className="session-head">
      <div className="title">
        <Path sessionId={sessionId} above />
        {renaming ? (
          <input
            aria-label="Name"
            defaultValue={row.name.split("/").at(-1)}
            ref={selectOnce}
            onKeyDown={({ key, currentTarget }) => {
              if (key === "Enter") void rename(currentTarget.value.trim());
              if (key === "Escape") setRenaming(false);
            }}
          />
        ) : (
          <h1>{row.name}</h1>
        )}
        <State row={row} />
        <span className="actions">
          <button type="button" onClick={() => setRenaming(!renaming)}>
            {renaming ? "Keep the name" : "Rename"}
          </button>
          <button
            type="button"
            title="Stops its sub-sessions too. A prompt resumes it."
            disabled={row.state === "stopped"}
            onClick={() => action.run(() => daemon.call("_acpmux/stop", { sessionId }))}
          >
            Stop
          </button>
        </span>
      </div>
      <p className="muted">{facts.filter(Boolean).join(" · ")}</p>
      <LevelControls row={row} action={action} />
      <Problem>{action.error}</Problem>
      {children}
    </header>
  );
}

function selectOnce(input: HTMLInputElement | null): void {
  input?.select();
}

/** Nothing changes until Apply: arrow keys walk a closed list through every level on the way. */
function LevelControls({ row, action }: { row: Row; action: Action }) {
  const { sessionId } = row;
  const modes = useQuery("_acpmux/info", { sessionId }, row.live).result?.modes ?? [];
  const [draft, setDraft] = useState<{ policy?: string; mode?: string; tree?: boolean }>({});
  const policy = draft.policy ?? row.policy ?? "";
  const mode = draft.mode ?? row.mode ?? "";
  async function apply(): Promise<void> {
    const { tree } = draft;
    // The tree is given what is shown, unless the person chose one half only.
    const both = tree && draft.policy === undefined && draft.mode === undefined;
    if (both || draft.policy !== undefined) {
      await daemon.call("_acpmux/set_policy", {
        sessionId,
        policy: POLICIES.find((each) => each === policy) ?? null,
        tree,
      });
    }
    if (mode && (both || draft.mode !== undefined)) await daemon.call("_acpmux/set_mode", { sessionId, mode, tree });
    setDraft({});
  }
  return (
    <div className="level">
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
      {(draft.tree || draft.policy !== undefined || draft.mode !== undefined) && (
        <button type="button" className="primary" disabled={action.busy} onClick={() => action.run(apply)}>
          Apply
        </button>
      )}
      <span className="muted why">{row.levelFrom}</span>
    </div>
  );
}
