import { useState } from "react";
import type { Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import { randomKey, useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { Problem } from "../parts.js";

/** What was typed outlasts a look at another session. Its id makes a second try after an error safe. */
const drafts = new Map<string, { text: string; promptId: string }>();

export function Composer({ row: { sessionId, name, state, queued } }: { row: Row }) {
  const action = useAction();
  const [text, setText] = useState(drafts.get(sessionId)?.text ?? "");
  const occupied = isOccupied(state);
  const edit = (next: string) => {
    drafts.set(sessionId, { text: next, promptId: randomKey() });
    setText(next);
  };
  async function send(): Promise<void> {
    const draft = drafts.get(sessionId);
    if (!draft?.text.trim() || action.busy) return;
    await action.run(async () => {
      await daemon.call("_acpmux/send", { sessionId, prompt: draft.text, promptId: draft.promptId });
      const typedSince = drafts.get(sessionId)?.text ?? "";
      edit(typedSince.startsWith(draft.text) ? typedSince.slice(draft.text.length) : typedSince);
    });
  }
  return (
    <div className="composer">
      <Problem>{action.error}</Problem>
      <div className="box">
        <textarea
          rows={1}
          aria-label={`Prompt for ${name}`}
          placeholder={occupied ? "Queue a prompt" : `Prompt ${name}`}
          value={text}
          onChange={({ target }) => edit(target.value)}
          onKeyDown={(event) => {
            if (event.key === "Escape") event.currentTarget.blur();
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            void send();
          }}
        />
        {queued > 0 && <span className="tag">{queued} queued</span>}
        {occupied && (
          <button type="button" onClick={() => action.run(() => daemon.call("session/cancel", { sessionId }))}>
            Cancel turn
          </button>
        )}
        <button type="button" className="primary" disabled={!text.trim()} onClick={send}>
          {occupied ? "Queue" : "Send"}
        </button>
      </div>
    </div>
  );
}
