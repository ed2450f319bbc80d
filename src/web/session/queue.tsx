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
  const { result, reload } = useQuery("_acpmux/queue", { sessionId }, [queued, turnId, updatedAt]);
  const action = useAction();
  const [drafts, setDrafts] = useDraft<Record<string, string | undefined>>(`queue ${sessionId}`, {});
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

  const withdraw = ({ promptId }: Queued) => daemon.call("_acpmux/queue/edit", { sessionId, promptId, prompt: null });
  const button = (label: string, work: (entry: Queued) => Promise<unknown>, entry: Queued) => {
    // By the second click of a double one, another prompt's button may be under the pointer.
    const onClick = ({ detail }: MouseEvent) => detail > 1 || action.run(() => work(entry).finally(reload));
    return (
      <button type="button" className="quiet" onClick={onClick}>
        {label}
      </button>
    );
  };
  return (
    <ul className="queue" aria-label={`${queued} queued`}>
      {result?.queue.map((entry) => {
        const draft = drafts[entry.promptId];
        return (
          <li key={entry.promptId}>
            <span className={entry.held ? "tag warning" : "tag"}>{entry.held ? "held" : "queued"}</span>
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
            {draft === undefined ? button("Edit", edit, entry) : button("Save", save, entry)}
            {entry.held && button("Leave as it was", letGo, entry)}
            {button("Withdraw", withdraw, entry)}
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
