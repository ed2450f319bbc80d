import type { ContentBlock } from "@agentclientprotocol/sdk";
import { useRef, useState } from "react";
import { cancelTurn } from "../../client/acp-calls.js";
import { completes } from "../../protocol/completion-words.js";
import type { Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import { randomKey, useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { useDraft } from "../drafts.js";
import { Problem } from "../parts.js";
import { usePictures } from "./pictures.js";
import { Queue } from "./queue.js";

/** A second click this soon was meant for the turn that the first one cancelled. */
const DOUBLE_CLICK_MS = 1000;

export function Composer({ row }: { row: Row }) {
  const { sessionId, name, state, turnId } = row;
  const action = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  const cancelledAt = useRef(-DOUBLE_CLICK_MS);
  // The draft keeps its prompt's id, so sending it again after an error cannot run it twice.
  const [{ text, promptId }, setDraft] = useDraft(`prompt ${sessionId}`, { text: "", promptId: "" });
  const { pictures, add, remove } = usePictures(sessionId);
  const completions = useCompletions(sessionId, text);
  const occupied = isOccupied(state);
  const isEmpty = !text.trim() && pictures.length === 0;

  function edit(next: string): void {
    setDraft({ text: next, promptId: randomKey() });
    action.clear();
  }

  async function send(now = false): Promise<void> {
    field.current?.focus();
    if (isEmpty || action.busy) return;
    await action.run(async () => {
      const prompt: ContentBlock[] = [
        ...pictures.map(({ image }) => image),
        ...(text.trim() ? [{ type: "text" as const, text }] : []),
      ];
      await daemon.call("_acpmux/send", {
        sessionId,
        prompt,
        promptId: promptId || randomKey(),
        now: now || undefined,
      });
      const typedSince = field.current?.value ?? "";
      edit(typedSince.startsWith(text) ? typedSince.slice(text.length) : typedSince);
      remove(pictures);
    });
  }

  function cancel(): void {
    if (performance.now() - cancelledAt.current < DOUBLE_CLICK_MS) return;
    cancelledAt.current = performance.now();
    void action.run(() => cancelTurn(daemon, sessionId, turnId));
  }

  function complete(word: string): void {
    edit(`${text.replace(/\S*$/, () => word)} `);
    field.current?.focus();
  }

  return (
    <div className="composer">
      <Queue row={row} />
      <Problem>{action.error}</Problem>
      {completions.list.length > 0 && (
        <div className="completions">
          {completions.list.map(({ word, detail }) => (
            <button key={word} type="button" aria-pressed={word === completions.chosen} onClick={() => complete(word)}>
              <span className="call">{word}</span> <span className="muted call">{detail}</span>
            </button>
          ))}
        </div>
      )}
      <div className="box">
        {pictures.map((picture, index) => (
          <button key={picture.id} type="button" className="quiet" title="Remove it" onClick={() => remove([picture])}>
            <img alt={`Attachment ${index + 1}`} src={`data:${picture.image.mimeType};base64,${picture.image.data}`} />
          </button>
        ))}
        <textarea
          ref={field}
          rows={1}
          aria-label={`Prompt for ${name}`}
          placeholder={occupied ? "Queue a prompt" : `Prompt ${name}`}
          value={text}
          onChange={({ target }) => edit(target.value)}
          onPaste={({ clipboardData }) => {
            const files = [...clipboardData.files];
            if (files.length > 0) void action.run(() => add(files));
          }}
          onKeyDown={(event) => {
            const { key, shiftKey, altKey, nativeEvent } = event;
            const isForList = completions.chosen && ["Tab", "ArrowUp", "ArrowDown"].includes(key);
            if (key === "Escape" && completions.chosen) completions.dismiss();
            else if (key === "Escape") event.currentTarget.blur();
            if (nativeEvent.isComposing || shiftKey || (key !== "Enter" && !isForList)) return;
            event.preventDefault();
            const isTyped = !completions.chosen || text.endsWith(completions.chosen);
            if (key === "Enter" && (altKey || isTyped)) void send(altKey);
            else if (key === "Tab" || key === "Enter") complete(completions.chosen ?? "");
            else completions.move(key === "ArrowUp" ? -1 : 1);
          }}
        />
        {occupied && (
          <button type="button" onClick={cancel}>
            Cancel turn
          </button>
        )}
        {turnId && !isEmpty && (
          <button type="button" title="Into the running turn (Alt+Enter)" onClick={() => send(true)}>
            Send now
          </button>
        )}
        <button type="button" className="primary" disabled={isEmpty} onClick={() => send()}>
          {occupied ? "Queue" : "Send"}
        </button>
      </div>
    </div>
  );
}

/** For a `/` that begins the prompt, or an `@` that begins its last word. */
function useCompletions(sessionId: string, text: string) {
  const word = /^\/\S*$|(?<=^|\s)@\S*$/.exec(text.slice(-300))?.[0] ?? "";
  const found = useQuery("_acpmux/complete", { sessionId, word }).result?.completions ?? [];
  const [position, setPosition] = useState({ word, index: 0 });
  const [dismissed, setDismissed] = useState("");
  // The answer may still be that for an earlier word.
  const list = word && word !== dismissed ? found.filter((each) => completes(each.word, word)).slice(0, 8) : [];
  const index = position.word === word ? position.index : 0;
  return {
    list,
    chosen: list[index]?.word,
    dismiss: () => setDismissed(word),
    move: (step: number) => setPosition({ word, index: (index + step + list.length) % list.length }),
  };
}
