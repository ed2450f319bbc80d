import { type ReactNode, useState } from "react";
import type { Params } from "../../protocol/methods/index.js";
import { optionLasts, optionWarning, revealHidden, usualOption } from "../../protocol/request-text.js";
import type { PendingRequest } from "../../protocol/rows.js";
import { daemon } from "../daemon.js";
import { Key } from "../parts.js";

export type Decide = (
  choice: Pick<Params<"_acpmux/permission_respond">, "optionId" | "answers" | "liftAncestors">,
) => void;

const VERBS = {
  permission: ["Allow once", "Deny"],
  plan: ["Approve", "Keep planning"],
  trust: ["Trust this folder", "Do not start it"],
  network: ["Allow for this team", "Deny"],
  budget: ["Raise it", "Leave it paused"],
  question: ["Accept", "Decline"],
  form: ["Accept", "Decline"],
};

export function Choice(props: { primary?: boolean; shortcut?: string; onClick(): void; children: ReactNode }) {
  const { primary, shortcut, onClick, children } = props;
  return (
    <button type="button" className={primary ? "primary" : undefined} aria-keyshortcuts={shortcut} onClick={onClick}>
      {children}
      {shortcut && <Key>{shortcut === "Enter" ? "↵" : shortcut}</Key>}
    </button>
  );
}

/** The two usual choices are in our words, so that an agent cannot label its yes "No". The others have no single key. */
export function OptionChoices({ request, decide }: { request: PendingRequest; decide: Decide }) {
  const [liftAncestors, setLiftAncestors] = useState(false);
  const [yes, no] = VERBS[request.kind];
  const usual = usualOption(request);
  const remote = daemon.state.actor === "remote" || daemon.board.rows.get(request.sessionId)?.host;
  const others = (request.options ?? []).filter(
    (option) => option !== usual && option.kind !== "reject_once" && !(remote && optionLasts(option)),
  );
  const mayLift = others.some(({ lifts }) => lifts) && daemon.board.rows.get(request.sessionId)?.parent;
  return (
    <>
      <div className="actions">
        {usual && (
          <Choice primary shortcut="a" onClick={() => decide({ optionId: usual.optionId })}>
            {yes}
            {usual.kind === "allow_always" && <span className="tag">lasts</span>}
          </Choice>
        )}
        <Choice shortcut="d" onClick={() => decide({})}>
          {no}
        </Choice>
        {others.map((option) => (
          <Choice key={option.optionId} onClick={() => decide({ optionId: option.optionId, liftAncestors })}>
            {revealHidden(option.name)}
            <span className="tag warning">{optionWarning(option) ?? "allows once"}</span>
          </Choice>
        ))}
      </div>
      {mayLift && (
        <label className="check muted">
          <input type="checkbox" checked={liftAncestors} onChange={({ target }) => setLiftAncestors(target.checked)} />
          If I lift it, lift its ancestors too. A parent cannot steer a child that is wider.
        </label>
      )}
    </>
  );
}
