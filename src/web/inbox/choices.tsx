import type { ReactNode } from "react";
import { useState } from "react";
import type { Decision } from "../../client/decided.js";
import type { PendingRequest } from "../../protocol/rows.js";
import type { RequestCard } from "../../transcript/request-card.js";
import { daemon } from "../daemon.js";
import { useDraft } from "../drafts.js";
import { CHORD } from "../keys.js";
import { Key, Problem, takeFocus } from "../parts.js";

export type Decide = (choice: Decision) => void;

const VERBS = {
  permission: ["Allow once", "Deny"],
  plan: ["Approve", "Keep planning"],
  trust: ["Trust this folder", "Do not start it"],
  network: ["Allow for this team", "Deny"],
  budget: ["Raise it", "Leave it paused"],
  question: ["Accept", "Decline"],
  form: ["Accept", "Decline"],
};

export function Choice({
  primary,
  chord,
  onChoose,
  children,
}: {
  primary?: boolean;
  chord?: "Enter" | "Backspace";
  onChoose(): void;
  children: ReactNode;
}) {
  const listen = (button: HTMLButtonElement | null) => {
    button?.addEventListener("chord", onChoose);
    return () => button?.removeEventListener("chord", onChoose);
  };
  return (
    <button
      ref={listen}
      type="button"
      className={primary ? "primary" : undefined}
      aria-keyshortcuts={chord && `Control+${chord}`}
      onClick={onChoose}
    >
      {children}
      {chord && <Key>{CHORD + (chord === "Enter" ? "↵" : "⌫")}</Key>}
    </button>
  );
}

/** The two usual choices are in our words, so that an agent cannot label its yes "No". A choice that lasts has no key. */
export function OptionChoices({
  id,
  request,
  card,
  count,
  decide,
  error,
}: {
  id: string;
  request: PendingRequest;
  card: RequestCard;
  count: number;
  decide: Decide;
  error?: string;
}) {
  const [liftAncestors, setLiftAncestors] = useState(false);
  const [draft, setDraft] = useDraft<{ reason?: string; rules?: string }>(`answers ${id}`, {});
  // A field that comes back with a draft must not take the aim.
  const [isAsked, setAsked] = useState(false);
  const forAll = count > 1 && <span className="for-all"> for {count}</span>;
  const [yes, no] = VERBS[request.kind];
  const row = daemon.board.rows.get(request.sessionId);
  const mayLast = daemon.state.actor !== "remote" && !row?.host;
  const offered = card.options.filter(({ lasts }) => mayLast || !lasts);
  const usual = offered.find(({ role }) => role === "usual");
  const others = offered.filter(({ role }) => role === "other");
  const rules = draft.rules
    ?.split("\n")
    .map((rule) => rule.trim())
    .filter(Boolean);
  const toggle = (part: keyof typeof draft, start: string) => {
    setAsked(part === "reason");
    setDraft({ ...draft, [part]: draft[part] === undefined ? start : undefined });
  };
  return (
    <>
      <div className="actions">
        {usual && (
          <Choice
            primary
            chord={usual.lasts || rules || draft.reason !== undefined ? undefined : "Enter"}
            onChoose={() => decide({ optionId: usual.optionId })}
          >
            {yes} {usual.lasts && <span className="tag">lasts</span>}
            {forAll}
          </Choice>
        )}
        <Choice chord="Backspace" onChoose={() => decide({ message: draft.reason })}>
          {no}
          {forAll}
        </Choice>
        {others.map((option) => (
          <Choice key={option.optionId} onChoose={() => decide({ optionId: option.optionId, liftAncestors })}>
            {option.name} <span className="tag warning">{option.effect}</span>
            {forAll}
          </Choice>
        ))}
        {mayLast && usual && card.rules.length > 0 && (
          <button
            type="button"
            className="quiet"
            aria-expanded={rules !== undefined}
            onClick={() => toggle("rules", card.rules.join("\n"))}
          >
            Remember…
          </button>
        )}
        {request.toolCall !== undefined || request.plan !== undefined ? (
          <button
            type="button"
            className="quiet"
            aria-expanded={draft.reason !== undefined}
            onClick={() => toggle("reason", "")}
          >
            Say why not…
          </button>
        ) : null}
      </div>
      {draft.reason !== undefined && (
        <input
          className="reason"
          aria-label="Why not"
          ref={isAsked ? takeFocus : undefined}
          placeholder="What it should do instead. Enter denies with this."
          value={draft.reason}
          onChange={({ target }) => setDraft({ ...draft, reason: target.value })}
          onKeyDown={({ key, ctrlKey, metaKey, nativeEvent }) =>
            key === "Enter" && !(ctrlKey || metaKey || nativeEvent.isComposing) && decide({ message: draft.reason })
          }
        />
      )}
      {rules && usual && (
        <>
          <textarea
            className="rules"
            aria-label="Rules to remember, one on each line"
            value={draft.rules}
            onChange={({ target }) => setDraft({ ...draft, rules: target.value })}
          />
          <div className="actions">
            {(["team", "project"] as const).map((remember) => (
              <Choice key={remember} onChoose={() => decide({ optionId: usual.optionId, remember, rules })}>
                Allow and remember for this {remember}
                {forAll}
              </Choice>
            ))}
          </div>
        </>
      )}
      {others.some(({ lifts }) => lifts) && row?.parent && (
        <label className="check muted">
          <input type="checkbox" checked={liftAncestors} onChange={({ target }) => setLiftAncestors(target.checked)} />
          If I lift it, lift its ancestors too. A parent cannot steer a child that is wider.
        </label>
      )}
      <Problem>{error}</Problem>
    </>
  );
}
