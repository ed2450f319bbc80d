import type { ContentBlock } from "@agentclientprotocol/sdk";
import { useState } from "react";
import { promptText } from "../../protocol/events.js";
import type { Row } from "../../protocol/rows.js";
import { useAction, useQuery } from "../calls.js";
import { daemon } from "../daemon.js";
import { Problem } from "../parts.js";

/** The prompts that wait for their turn, to read, edit or withdraw. */
export function Queue({ row: { sessionId, queued, turnId } }: { row: Row }) {
  const { result, reload } = useQuery("_acpmux/queue", { sessionId }, [queued, turnId]);
  const action = useAction();
  const [editing, setEditing] = useState<{ promptId: string; text: string }>();
  const replace = (promptId: string, prompt: ContentBlock[] | null) =>
    action.run(() =>
      daemon
        .call("_acpmux/queue/edit", { sessionId, promptId, prompt })
        .then(() => setEditing(undefined))
        .finally(reload),
    );
  const textOf = (prompt: ContentBlock[]) => promptText(prompt.filter(({ type }) => type === "text"));
  return (
    <ul className="queue" aria-label={`${queued} queued`}>
      {result?.queue.map(({ promptId, prompt }) => (
        <li key={promptId}>
          <span className="tag">queued</span>
          {editing?.promptId === promptId ? (
            <>
              <textarea
                aria-label="Queued prompt"
                value={editing.text}
                onChange={({ target }) => setEditing({ promptId, text: target.value })}
              />
              <button
                type="button"
                className="quiet"
                onClick={() =>
                  replace(promptId, [
                    { type: "text", text: editing.text },
                    ...prompt.filter(({ type }) => type !== "text"),
                  ])
                }
              >
                Save
              </button>
            </>
          ) : (
            <>
              <span className="call">{promptText(prompt).slice(0, 300)}</span>
              <button type="button" className="quiet" onClick={() => setEditing({ promptId, text: textOf(prompt) })}>
                Edit
              </button>
            </>
          )}
          <button type="button" className="quiet" onClick={() => replace(promptId, null)}>
            Withdraw
          </button>
        </li>
      ))}
      {action.error && (
        <li>
          <Problem>{action.error}</Problem>
        </li>
      )}
    </ul>
  );
}
