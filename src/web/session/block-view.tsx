import { memo, type ReactNode, useContext, useState } from "react";
import { describeActor, type EventOf, promptText, type SessionEvent } from "../../protocol/events.js";
import { dig, listAt } from "../../protocol/json.js";
import { revealHidden } from "../../protocol/request-text.js";
import type { ToolCall } from "../../transcript/fold.js";
import { statusText, viewOf } from "../../transcript/tool-view.js";
import { describeDecision, noticeOf, stepText } from "../../transcript/wording.js";
import { daemon } from "../daemon.js";
import { sessionLink } from "../route.js";
import { Markdown } from "../text/markdown.js";
import { ToolDetails } from "../text/tool-details.js";
import { ShownWhole, Verbatim } from "../text/verbatim.js";
import type { Block } from "./timeline.js";

export const BlockView = memo(
  ({
    block,
    unfolded,
    onFound,
  }: {
    block: Block;
    unfolded: Set<number>;
    onFound?(element: HTMLElement | null): void;
  }) => {
    const fold = { seq: block.seq, unfolded };
    return (
      <ShownWhole value={onFound !== undefined}>
        <div ref={onFound} className={`block ${block.type}${onFound ? " found" : ""}`}>
          {block.type === "reply" && <Markdown text={block.text} />}
          {block.type === "event" && <EventView event={block.event} />}
          {block.type === "steps" && (
            <div className="plan-text steps">
              <span className="author">Steps</span>
              {block.steps.map(stepText).join("\n")}
            </div>
          )}
          {block.type === "thought" && (
            <Folded {...fold} summary="Thought">
              <Markdown text={block.text} />
            </Folded>
          )}
          {block.type === "tool" && <ToolCallView call={block.call} {...fold} />}
        </div>
      </ShownWhole>
    );
  },
);

/** What a reader should not miss is open from the start: a failure, and an edit that nobody was asked about. */
function ToolCallView({ call, ...fold }: { call: ToolCall; seq: number; unfolded: Set<number> }) {
  const view = viewOf(call);
  const target =
    view.session &&
    daemon.state.rows.find(({ name, sessionId }) => view.session === name || view.session === sessionId);
  const isEdit = listAt(call.fields, "content").some((entry) => dig(entry, "type") === "diff");
  const summary = (
    <>
      <span className="call">
        {revealHidden((target ? view.title.replace(target.sessionId, target.name) : view.title).slice(0, 300))}
      </span>
      {view.status === "failed" || view.status === "cancelled" ? (
        <span className={view.status === "failed" ? "tag danger" : "tag"}>{statusText(view)}</span>
      ) : (
        <span className={`mark ${view.status}`} role="img" aria-label={view.status} />
      )}
      {call.approvedBy && (
        <span className="tag" title={`Allowed by ${call.approvedBy}`}>
          auto
        </span>
      )}
    </>
  );
  return (
    <>
      {target && (
        <a className="open-session" href={sessionLink(target.sessionId)} aria-label={`Open ${target.name}`}>
          Open
        </a>
      )}
      <Folded {...fold} summary={summary} startsOpen={view.status === "failed" || (isEdit && view.status === "done")}>
        <ToolDetails
          toolCall={call.fields}
          command={view.command === view.title && view.title.length < 80 ? "" : view.command}
          output={view.output}
        />
      </Folded>
    </>
  );
}

function Folded({
  seq,
  unfolded,
  summary,
  children,
  startsOpen: isNotable = false,
}: {
  startsOpen?: boolean;
  seq: number;
  unfolded: Set<number>;
  summary: ReactNode;
  children: ReactNode;
}) {
  const startsOpen = useContext(ShownWhole) || isNotable;
  // The set holds those that the person has turned the other way.
  const [isTurned, setTurned] = useState(unfolded.has(seq));
  const open = isTurned !== startsOpen;
  const onToggle = (nowOpen: boolean) => {
    unfolded[nowOpen === startsOpen ? "delete" : "add"](seq);
    setTurned(nowOpen !== startsOpen);
  };
  return (
    <details open={open} onToggle={({ currentTarget }) => onToggle(currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}

function EventView({ event }: { event: SessionEvent }) {
  switch (event.kind) {
    case "user_message":
    case "prompt_dropped":
      return (
        <div className={`prompt by-${event.by}`}>
          <span className="author">
            From {describeActor(event)}
            {event.kind === "prompt_dropped" && ", never sent"}
            {event.kind === "user_message" && event.steered && ", into the running turn"}
            <time>{new Date(event.at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}</time>
          </span>
          {promptText(event.prompt)}
        </div>
      );
    case "permission_decision":
      return <Decision decision={event} />;
    case "permission_request":
      return (
        <div className="plan-text">
          <span className="author">Plan</span>
          <Markdown text={event.plan ?? ""} />
        </div>
      );
    default: {
      const notice = noticeOf(event);
      return (
        <>
          <p className={notice?.tone === "problem" ? "problem" : "notice"}>{notice?.text}</p>
          {notice?.detail && <Verbatim className="output" text={notice.detail} />}
        </>
      );
    }
  }
}

/** A decision's look comes from who the record says decided, never from a name. */
function Decision({ decision }: { decision: EventOf<"permission_decision"> }) {
  const answers = Object.entries(decision.answers ?? {});
  return (
    <div className={`decision by-${decision.by} ${decision.outcome}`}>
      <span className="author">{describeDecision(decision)}</span>
      {answers.length === 0 && <code>{revealHidden(decision.title)}</code>}
      {answers.map(([prompt, values]) => (
        <p key={prompt}>
          {prompt} <strong>{values.join(", ")}</strong>
        </p>
      ))}
    </div>
  );
}
