/** Small pieces that several pages use. */
import { type ReactNode, useEffect, useState } from "react";
import { stateText, toneOf } from "../protocol/row-text.js";
import type { Row } from "../protocol/rows.js";
import { daemon } from "./daemon.js";
import { sessionLink } from "./route.js";

export function Problem({ children }: { children: string | undefined }) {
  if (!children) return null;
  return (
    <p key={children} className="problem" role="alert" ref={bringIntoView}>
      <WithCode text={children} />
    </p>
  );
}

function bringIntoView(problem: HTMLElement | null): void {
  problem?.scrollIntoView({ block: "nearest" });
}

/** A button that asks once more, in its own place, before it does something that is hard to undo. */
export function Confirmed({
  question,
  onConfirm,
  children,
  ...button
}: {
  question: string | false;
  onConfirm(): void;
  children: ReactNode;
  className?: string;
  disabled?: boolean;
  "aria-label"?: string;
}) {
  const [asking, setAsking] = useState(false);
  const confirm = () => {
    setAsking(false);
    onConfirm();
  };
  return (
    <>
      <button type="button" {...button} onClick={() => (question ? setAsking(true) : onConfirm())}>
        {children}
      </button>
      {asking && (
        <dialog className="confirm" ref={showModal} aria-label={question || undefined} onClose={() => setAsking(false)}>
          <p>{question}</p>
          <div className="actions">
            <button type="button" onClick={() => setAsking(false)}>
              Cancel
            </button>
            <button type="button" className="primary" onClick={confirm}>
              Yes,{" "}
              {[children]
                .flat()
                .join("")
                .trim()
                .replace(/^./, (first) => first.toLowerCase())}
            </button>
          </div>
        </dialog>
      )}
    </>
  );
}

/** For a field that the person has just asked for. */
export function takeFocus(field: HTMLElement | null): void {
  field?.focus();
}

export function showModal(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
}

/** The daemon's own sentences put commands in backticks. */
export function WithCode({ text }: { text: string }) {
  return text.split("`").map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}

/** An agent's own words, which look unlike anything that acpmux says. */
export function Claim({ text, isBrief = false }: { text: string; isBrief?: boolean }) {
  return (
    <blockquote className={isBrief ? "claim brief" : "claim"} title="An agent's own words">
      {text}
    </blockquote>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function State({ row }: { row: Row }) {
  const isHeldUp = row.stalled || row.looping || (row.paused && row.paused.reason !== "after");
  return (
    <span className={`state ${isHeldUp ? "stalled" : toneOf(row)}`}>{stateText(row).replace("input:", "asks:")}</span>
  );
}

/** A session's ancestors, and the session too unless `above`. */
export function Path({ sessionId, above = false }: { sessionId: string; above?: boolean }) {
  return (
    <span className="path">
      {daemon.board
        .path(sessionId)
        .slice(0, above ? -1 : undefined)
        .map((row) => (
          <a key={row.sessionId} href={sessionLink(row.sessionId)}>
            {row.name}
          </a>
        ))}
    </span>
  );
}

const MINUTE = 60_000;

export function Ago({ at }: { at: number }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), MINUTE);
    return () => clearInterval(timer);
  }, []);
  const minutes = Math.floor((now - at) / MINUTE);
  const span =
    minutes < 60
      ? `${minutes} min`
      : minutes < 2880
        ? `${Math.floor(minutes / 60)} h`
        : `${Math.floor(minutes / 1440)} days`;
  return <time title={new Date(at).toLocaleString()}>{minutes < 1 ? "just now" : `${span} ago`}</time>;
}

export function Key({ children }: { children: ReactNode }) {
  return <kbd aria-hidden>{children}</kbd>;
}

export function Options({ values }: { values: readonly string[] }) {
  return [...new Set(values)].map((value) => <option key={value}>{value}</option>);
}
