import type { ReactNode } from "react";
import { useEffect, useMemo, useRef, useState } from "react";
import { decideGroup, whatBecameOf } from "../../client/decided.js";
import { type Group, otherFolders } from "../../client/groups.js";
import { someOf } from "../../protocol/errors.js";
import { revealHidden } from "../../protocol/request-text.js";
import type { Task } from "../../protocol/rows.js";
import { cardOf } from "../../transcript/request-card.js";
import { useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { forgetDraft } from "../drafts.js";
import { isShortcut, isTyping } from "../keys.js";
import { Ago, Path, Problem } from "../parts.js";
import { sessionLink } from "../route.js";
import { keyOf } from "../text/tool-details.js";
import { Verbatim } from "../text/verbatim.js";
import type { Aim } from "./aim.js";
import type { Decide } from "./choices.js";
import { Choice, OptionChoices } from "./choices.js";
import type { Entry } from "./entries.js";
import { ItemsForm } from "./items-form.js";
import { RequestDetailView } from "./request-detail.js";

interface Props {
  entry: Entry;
  /** The request or task is no longer pending. */
  gone: boolean;
  aim: Aim;
}

export function Card({ entry, gone, aim }: Props) {
  const { id, sessionId } = entry;
  const element = useRef<HTMLElement>(null);
  const action = useAction();
  const [verdict, setVerdict] = useState<ReactNode>();
  const requests = "requests" in entry ? entry.requests : [];
  const [request] = requests;
  const kind = request?.kind ?? "suggested task";
  const permissionId = request?.permissionId;

  useEffect(() => {
    if (gone && permissionId) void whatBecameOf(daemon.client, { sessionId, permissionId }).then(setVerdict);
  }, [gone, sessionId, permissionId]);

  // An equal request may join the card while the others are being decided.
  const [decided, setDecided] = useState<string[]>();
  const isOver = gone || (decided !== undefined && requests.every((each) => decided.includes(each.permissionId)));
  useEffect(() => {
    if (isOver && decided && element.current) aim.spend(element.current);
  }, [isOver, decided, aim]);

  const act = (work: () => Promise<ReactNode>) =>
    isOver ||
    action.busy ||
    action.run(async () => {
      const said = await work();
      setVerdict((known) => known ?? said);
      setDecided(requests.map((each) => each.permissionId));
    });
  const decide: Decide = (choice) =>
    act(async () => {
      if ("requests" in entry) await decideGroup(daemon, entry.requests, choice);
      forgetDraft(`answers ${id}`);
      if (request?.items && element.current?.matches(":has(:focus-visible), :focus-visible"))
        aim.moveOn(element.current);
      return "Decided";
    });

  return (
    <article
      ref={element}
      className={`card ${kind.replace(" ", "-")}${isOver ? " gone" : action.busy ? " deciding" : ""}`}
      data-id={id}
      tabIndex={-1}
      aria-label={`${kind} from ${"task" in entry ? entry.task.sessionName : request?.sessionName}`}
      onInput={action.clear}
      onKeyDown={(event) => onCardKey(event.nativeEvent, event.currentTarget)}
    >
      <header>
        <span className="kind">{kind}</span>
        <Path sessionId={sessionId} />
        {"requests" in entry && requests.length > 1 && <Others group={entry.requests} />}
        <Ago at={entry.at} />
      </header>
      <fieldset aria-disabled={isOver || action.busy} className="card-body">
        {"requests" in entry && (
          <RequestBody id={id} group={entry.requests} decide={decide} error={gone ? undefined : action.error} />
        )}
        {"task" in entry && <TaskBody task={entry.task} act={act} error={action.error} />}
      </fieldset>
      {isOver && (
        <strong className="verdict" role="status">
          {verdict ?? "Decided elsewhere"}
        </strong>
      )}
    </article>
  );
}

/** A digit chooses within the item that has the focus, else the first, and moves on to the next item. */
function onCardKey(event: KeyboardEvent, card: HTMLElement): void {
  if (event.key === "Escape") card.focus();
  if (!isShortcut(event) || isTyping() || !/^\d$/.test(event.key)) return;
  const item = (event.target instanceof Element && event.target.closest(".item")) || card.querySelector(".item");
  const option = item?.querySelector<HTMLInputElement>(`[aria-keyshortcuts="${event.key}"]`);
  if (!option) return;
  event.preventDefault();
  option.click();
  (
    (option.type === "radio" &&
      item?.nextElementSibling?.matches(".item") &&
      item.nextElementSibling.querySelector("input")) ||
    option
  ).focus();
}

/** On one line, so that a request that joins moves nothing below it. */
function Others({ group }: { group: Group }) {
  const text = `and ${someOf(group.slice(1).map(({ sessionName }) => sessionName))}${otherFolders(group)}`;
  return (
    <span className="others" title={text}>
      {text}
    </span>
  );
}

function RequestBody({ id, group, decide, error }: { id: string; group: Group; decide: Decide; error?: string }) {
  const [request] = group;
  const card = useMemo(() => cardOf(request), [request]);
  return (
    <>
      {card.details.map((detail) => (
        <RequestDetailView key={keyOf(detail)} detail={detail} />
      ))}
      {card.items ? (
        <ItemsForm id={id} items={card.items} decide={decide} error={error} />
      ) : (
        <OptionChoices id={id} request={request} card={card} count={group.length} decide={decide} error={error} />
      )}
    </>
  );
}

function TaskBody({
  task: { taskId, title, prompt },
  act,
  error,
}: {
  task: Task;
  act(work: () => Promise<ReactNode>): void;
  error?: string;
}) {
  const start = async () => (
    <a href={sessionLink((await daemon.call("_acpmux/task_accept", { taskId })).sessionId)}>
      Started. Open its session
    </a>
  );
  return (
    <>
      <h2>{revealHidden(title)}</h2>
      <Verbatim text={prompt} whole />
      <p className="muted">It would run as a chat of your own, which that session cannot steer.</p>
      <div className="actions">
        <Choice primary chord="Enter" onChoose={() => act(start)}>
          Start it
        </Choice>
        <Choice
          chord="Backspace"
          onChoose={() => act(() => daemon.call("_acpmux/task_dismiss", { taskId }).then(() => "Dismissed"))}
        >
          Dismiss
        </Choice>
      </div>
      <Problem>{error}</Problem>
    </>
  );
}
