import type { ReactNode } from "react";
import { useState } from "react";
import { budgetText } from "../../protocol/budgets.js";
import { contextOf, counted, limitsText, meteredText, runnerText, spentText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { REPORT_WORDS } from "../../transcript/evidence-text.js";
import type { Action } from "../calls.js";
import { useAction, useQuery } from "../calls.js";
import { daemon, useDaemon } from "../daemon.js";
import { Confirmed, Options, Path, Problem, State, WithCode } from "../parts.js";
import { sessionLink } from "../route.js";
import { BudgetForm } from "./budget.js";
import { LevelControls } from "./level-controls.js";
import { Panel } from "./panel.js";
import { SandboxReach } from "./sandbox-reach.js";

export function SessionHead({ row, children }: { row: Row; children: ReactNode }) {
  const { sessionId } = row;
  const action = useAction();
  const [isOpen, setOpen] = useState(false);
  const info = useQuery("_acpmux/info", { sessionId }, [row.live, row.model]).result;
  const { rows, plan } = useDaemon();
  const wait = plan.waitText(row);
  const members = rows.filter((other) =>
    daemon.board.path(other.sessionId).some((each) => each.sessionId === sessionId),
  );
  const below = members.length - 1;
  const whom = below > 0 ? `${row.name} and ${counted(below, "descendant")}` : row.name;
  const [own, tree] = [spentText(row.usage), spentText(row.treeUsage)];
  const context = contextOf(row);
  const facts = [
    row.harness,
    runnerText(row),
    row.worktree?.branch ?? row.cwd,
    own,
    tree !== own && `${tree} with its tree`,
    row.budget && `budget ${budgetText(row.budget)}, ${meteredText(row)}`,
    limitsText(row) && `quota used: ${limitsText(row)}`,
  ];

  async function remove(): Promise<void> {
    const { kept } = await daemon.call("_acpmux/remove", { sessionId });
    location.assign("#/");
    if (kept.length > 0) alert(kept.join("\n"));
  }

  return (
    <header className={isOpen ? "session-head open" : "session-head"}>
      <div className="title">
        <Path sessionId={sessionId} above />
        <h1>{row.name}</h1>
        <State row={row} />
        {context && (
          <span className={context.isNearlyFull ? "gauge unasked" : "gauge muted"}>
            <meter value={context.share} low={0.8} high={0.9} optimum={0} aria-hidden /> {context.text}
          </span>
        )}
        <button type="button" className="narrow-only quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Details
        </button>
        <span className="actions detail">
          {row.sandbox && (
            <Panel name="Sandbox">
              <SandboxReach row={row} />
            </Panel>
          )}
          <Panel name="Budget">
            <BudgetForm row={row} />
          </Panel>
          <Rename row={row} action={action} />
          <Confirmed
            question={below > 0 && `Stop ${whom}? A prompt resumes each.`}
            disabled={members.every(({ state }) => state === "stopped")}
            onConfirm={() => action.run(() => daemon.call("_acpmux/stop", { sessionId }))}
          >
            Stop
          </Confirmed>
          <Confirmed
            question={`Remove ${whom}, with the transcript? A worktree that holds work is kept.`}
            onConfirm={() => action.run(remove)}
          >
            Remove
          </Confirmed>
        </span>
      </div>
      <Task row={row} />
      {wait && (
        <p className={row.ticket === "blocked" ? "unasked" : "muted"}>
          <WithCode text={wait} />
        </p>
      )}
      <p className="muted detail" title={row.cwd}>
        {facts.filter(Boolean).join(" · ")}
      </p>
      <div className="level detail">
        <Switch
          label="Model"
          value={row.model}
          values={info?.models}
          onChoose={(model) => action.run(() => daemon.call("_acpmux/set_model", { sessionId, model }))}
        />
        <Switch
          label="Effort"
          value={row.effort}
          values={info?.efforts}
          onChoose={(effort) => action.run(() => daemon.call("_acpmux/set_effort", { sessionId, effort }))}
        />
        <LevelControls row={row} modes={info?.modes ?? []} />
      </div>
      <Problem>{action.error}</Problem>
      {children}
    </header>
  );
}

/** Its title, and what on the Evidence tab should not be missed. */
function Task({ row: { sessionId, title, report, weakened, landed } }: { row: Row }) {
  const isWeakened = weakened?.length || (!landed?.undone && landed?.evidence?.weakened.length);
  const current = report?.outdated ? undefined : report;
  const tag = (text: string, look = "") => (
    <a className={`tag ${look}`} href={sessionLink(sessionId, "evidence")}>
      {text}
    </a>
  );
  if (!title && !current && !isWeakened) return null;
  return (
    <p className="session-task">
      {title}
      {current && tag(`reports: ${REPORT_WORDS[current.status]}`, current.status === "blocked" ? "warning" : "")}
      {current?.needsPerson && tag("needs you", "warning")}
      {isWeakened ? tag("weakened tests", "danger") : null}
      {landed?.undone && tag("undone")}
    </p>
  );
}

function Switch({
  label,
  value,
  values = [],
  onChoose,
}: {
  label: string;
  value?: string | null;
  values?: string[];
  onChoose(value: string): void;
}) {
  if (values.length === 0) return null;
  return (
    <label>
      {label}
      <select value={value ?? ""} onChange={({ target }) => onChoose(target.value)}>
        {!value && <option value="">its own</option>}
        <Options values={value ? [...values, value] : values} />
      </select>
    </label>
  );
}

function Rename({ row: { sessionId, name }, action }: { row: Row; action: Action }) {
  const [draft, setDraft] = useState<string>();
  const edit = (next: string | undefined) => {
    setDraft(next);
    action.clear();
  };
  const save = () =>
    action.run(() =>
      daemon.call("_acpmux/rename", { sessionId, name: draft?.trim() ?? "" }).then(() => setDraft(undefined)),
    );
  if (draft === undefined)
    return (
      <button type="button" onClick={() => edit(name.split("/").at(-1))}>
        Rename
      </button>
    );
  return (
    <>
      <input
        aria-label="Name"
        value={draft}
        ref={selectOnce}
        onChange={({ target }) => edit(target.value)}
        onKeyDown={({ key }) => (key === "Enter" ? save() : key === "Escape" && edit(undefined))}
      />
      <button type="button" className="primary" onClick={save}>
        Save
      </button>
      <button type="button" onClick={() => edit(undefined)}>
        Keep the name
      </button>
    </>
  );
}

function selectOnce(input: HTMLInputElement | null): void {
  input?.select();
}
