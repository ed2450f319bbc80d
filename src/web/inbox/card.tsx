import type { KeyboardEvent } from "react";
import { revealHidden } from "../../protocol/request-text.js";
import type { PendingRequest } from "../../protocol/rows.js";
import { useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { isShortcut } from "../keys.js";
import { Ago, Path, Problem, WithCode } from "../parts.js";
import { sessionLink } from "../route.js";
import { Markdown } from "../text/markdown.js";
import { ToolDetails } from "../text/tool-details.js";
import { Verbatim } from "../text/verbatim.js";
import { Choice, type Decide, OptionChoices } from "./choices.js";
import type { Entry } from "./entries.js";
import { ItemsForm } from "./items-form.js";

interface Props {
  entry: Entry;
  /** It is no longer pending. */
  gone: boolean;
  settling: boolean;
  onDecided(id: string): void;
}

export function Card({ entry, gone, settling, onDecided }: Props) {
  const action = useAction();
  const held = gone || settling || action.busy;
  const kind = "task" in entry ? "suggested task" : entry.request.kind;
  const act = (call: () => Promise<unknown>) => held || action.run(() => call().then(() => onDecided(entry.id)));
  const decide: Decide = (choice) =>
    act(() =>
      daemon.call("_acpmux/permission_respond", { sessionId: entry.sessionId, permissionId: entry.id, ...choice }),
    );

  function onKeyDown({ nativeEvent: event, currentTarget: card }: KeyboardEvent<HTMLElement>): void {
    if (event.key === "Escape") card.focus();
    // A key that is held down was pressed for an earlier card.
    if (!isShortcut(event) || event.repeat || gone) return;
    if (event.key === "o") return void location.assign(sessionLink(entry.sessionId));
    if (event.key === "Enter" && event.target instanceof Element && event.target.matches("a, button")) return;
    // Digits choose within the question that has the focus, else the first.
    const group = (event.target instanceof Element && event.target.closest(".item")) || card;
    const selector = `[aria-keyshortcuts="${CSS.escape(event.key)}"]`;
    const control = (/^\d$/.test(event.key) ? group : card).querySelector<HTMLElement>(selector);
    if (!control) return;
    event.preventDefault();
    if (control instanceof HTMLInputElement) control.focus();
    control.click();
  }

  return (
    <article
      className={`card ${kind.replace(" ", "-")}${gone && !action.busy ? " gone" : ""}`}
      data-id={entry.id}
      tabIndex={-1}
      aria-label={`${kind} from ${"task" in entry ? entry.task.sessionName : entry.request.sessionName}`}
      onKeyDown={onKeyDown}
    >
      <header>
        <span className="kind">{kind}</span>
        <Path sessionId={entry.sessionId} />
        {gone && !action.busy ? <strong role="status">Decided elsewhere</strong> : <Ago at={entry.at} />}
      </header>
      <fieldset aria-disabled={held} className="card-body">
        {"request" in entry ? (
          <RequestBody request={entry.request} decide={decide} />
        ) : (
          <>
            <h2>{revealHidden(entry.task.title)}</h2>
            <Verbatim text={entry.task.prompt} whole />
            <p className="muted">It would run as a chat of your own, which that session cannot steer.</p>
            <div className="actions">
              <Choice
                primary
                shortcut="a"
                onClick={() => act(() => daemon.call("_acpmux/task_accept", { taskId: entry.id }))}
              >
                Start it
              </Choice>
              <Choice shortcut="d" onClick={() => act(() => daemon.call("_acpmux/task_dismiss", { taskId: entry.id }))}>
                Dismiss
              </Choice>
            </div>
          </>
        )}
      </fieldset>
      <Problem>{action.error}</Problem>
    </article>
  );
}

function RequestBody({ request, decide }: { request: PendingRequest; decide: Decide }) {
  const { kind, title, command, items, plan, note, toolCall } = request;
  const titleIsRepeated = title === command || (kind === "question" && items);
  return (
    <>
      {!titleIsRepeated && <h2>{revealHidden(title)}</h2>}
      {plan !== undefined ? (
        <Markdown text={plan} />
      ) : (
        !items && <ToolDetails toolCall={toolCall} command={command} whole />
      )}
      {note && (
        <p className="muted">
          <WithCode text={note} />
        </p>
      )}
      {items ? <ItemsForm items={items} decide={decide} /> : <OptionChoices request={request} decide={decide} />}
    </>
  );
}
