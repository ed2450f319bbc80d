import { memo, type ReactNode, useState } from "react";
import { describeActor, type EventOf, promptText, type SessionEvent } from "../../protocol/events.js";
import { textAt } from "../../protocol/json.js";
import { revealHidden } from "../../protocol/request-text.js";
import { describeDecision, noticeOf } from "../../transcript/wording.js";
import { Markdown } from "../text/markdown.js";
import { ToolDetails } from "../text/tool-details.js";
import { Verbatim } from "../text/verbatim.js";
import type { Block } from "./timeline.js";

const STEP_MARKS: Record<string, string> = { completed: "✓", in_progress: "▸" };

export const BlockView = memo(({ block, unfolded }: { block: Block; unfolded: Set<number> }) => {
  const fold = { seq: block.seq, unfolded };
  return (
    <div className={`block ${block.type}`}>
      {block.type === "reply" && <Markdown text={block.text} />}
      {block.type === "event" && <EventView event={block.event} />}
      {block.type === "steps" && (
        <div className="plan-text steps">
          <span className="author">Steps</span>
          {block.steps.map(({ status, text }) => `${STEP_MARKS[status] ?? "○"} ${text}`).join("\n")}
        </div>
      )}
      {block.type === "thought" && (
        <Folded {...fold} summary="Thought">
          <Markdown text={block.text} />
        </Folded>
      )}
      {block.type === "tool" && (
        <Folded
          {...fold}
          summary={
            <>
              <span className="call">
                {revealHidden((textAt(block.call.fields, "title") ?? "A tool call").slice(0, 300))}
              </span>
              {block.call.fields.status === "failed" && <span className="tag danger">failed</span>}
            </>
          }
        >
          <ToolDetails toolCall={block.call.fields} command={textAt(block.call.fields, "rawInput", "command")} />
        </Folded>
      )}
    </div>
  );
});

function Folded({
  seq,
  unfolded,
  summary,
  children,
}: {
  seq: number;
  unfolded: Set<number>;
  summary: ReactNode;
  children: ReactNode;
}) {
  const [open, setOpen] = useState(unfolded.has(seq));
  const onToggle = (nowOpen: boolean) => {
    unfolded[nowOpen ? "add" : "delete"](seq);
    setOpen(nowOpen);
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

/** Its look comes from who the record says decided, never from a name. */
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
