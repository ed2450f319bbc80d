import type { MouseEvent } from "react";
import { promptText } from "../../protocol/events.js";
import type { Result } from "../../protocol/methods/index.js";
import type { Row } from "../../protocol/rows.js";
import { useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { useDraft } from "../drafts.js";
import { Problem, takeFocus } from "../parts.js";

type Queued = Result<"_acpmux/queue">["queue"][number];

/** The prompts that wait for their turn, to read, edit or withdraw. */
export function Queue({ row: { sessionId, queued, turnId, updatedAt } }: { row: Row }) {
  const [drafts, setDrafts] = useDraft<Record<string, string | undefined>>(`queue ${sessionId}`, {});
  const edited = Object.keys(drafts).filter((promptId) => drafts[promptId] !== undefined);
  const isInUse = queued > 0 || edited.length > 0;
  const { result, reload } = useQuery("_acpmux/queue", isInUse ? { sessionId } : undefined, [
    queued,
    turnId,
    updatedAt,
  ]);
  const action = useAction();
  const write = (promptId: string, text: string | undefined) => setDrafts({ ...drafts, [promptId]: text });

  async function edit({ promptId, prompt }: Queued): Promise<void> {
    await daemon.call("_acpmux/queue/hold", { sessionId, promptId, held: true });
    write(promptId, promptText(prompt.filter(({ type }) => type === "text")));
  }

  async function save({ promptId, prompt }: Queued): Promise<void> {
    const text = drafts[promptId] ?? "";
    const rest = prompt.filter(({ type }) => type !== "text");
    if (!text.trim() && rest.length === 0) throw new Error("Write the prompt, or withdraw it.");
    await daemon.call("_acpmux/queue/edit", { sessionId, promptId, prompt: [{ type: "text", text }, ...rest] });
    write(promptId, undefined);
  }

  async function letGo({ promptId }: Queued): Promise<void> {
    await daemon.call("_acpmux/queue/hold", { sessionId, promptId, held: false });
    write(promptId, undefined);
  }

  const discard = async ({ promptId }: Queued) => write(promptId, undefined);
  const withdraw = (entry: Queued) =>
    daemon.call("_acpmux/queue/edit", { sessionId, promptId: entry.promptId, prompt: null }).then(() => discard(entry));
  const sendAgain = (entry: Queued) =>
    daemon.call("_acpmux/send", { sessionId, prompt: drafts[entry.promptId] ?? "" }).then(() => discard(entry));

  const button = (label: string, work: (entry: Queued) => Promise<unknown>, entry: Queued) => {
    // By the second click of a double one, another prompt's button may be under the pointer.
    const onClick = ({ detail }: MouseEvent) => detail > 1 || action.run(() => work(entry).finally(reload));
    return (
      <button type="button" className="quiet" onClick={onClick}>
        {label}
      </button>
    );
  };
  if (!isInUse || !result) return null;
  // A stop drops the queue, but not what the person was writing.
  const dropped = edited.filter((id) => !result.queue.some(({ promptId }) => promptId === id));
  const entries: Queued[] = [...result.queue, ...dropped.map((promptId) => ({ promptId, prompt: [] }))];
  return (
    <ul className="queue" aria-label={`${queued} queued`}>
      {entries.map((entry) => {
        const isDropped = dropped.includes(entry.promptId);
        const draft = drafts[entry.promptId];
        return (
          <li key={entry.promptId}>
            <span className={entry.held ? "tag warning" : "tag"}>
              {isDropped ? "dropped" : entry.held ? "held" : "queued"}
            </span>
            {draft === undefined ? (
              <span className="call">{promptText(entry.prompt).slice(0, 300)}</span>
            ) : (
              <textarea
                aria-label="Queued prompt"
                ref={takeFocus}
                value={draft}
                onChange={({ target }) => write(entry.promptId, target.value)}
              />
            )}
            {draft === undefined
              ? button("Edit", edit, entry)
              : isDropped
                ? button("Send it", sendAgain, entry)
                : button("Save", save, entry)}
            {entry.held && button("Leave as it was", letGo, entry)}
            {isDropped ? button("Discard", discard, entry) : button("Withdraw", withdraw, entry)}
          </li>
        );
      })}
      {action.error && (
        <li>
          <Problem>{action.error}</Problem>
        </li>
      )}
    </ul>
  );
}
