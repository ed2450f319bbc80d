import { heldUpText, type Plan, reasonOf } from "../../protocol/plan.js";
import type { Row } from "../../protocol/rows.js";
import { randomKey, useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { useDraft } from "../drafts.js";
import { Claim, Confirmed, Problem, showModal, WithCode } from "../parts.js";

/** The whole of why a ticket is blocked, and the two ways on. */
export function BlockedDialog({ row, plan, onClose }: { row: Row; plan: Plan; onClose(): void }) {
  const { sessionId, name } = row;
  const action = useAction();
  // The draft is the one in the ticket's own composer. It keeps its prompt's id, so a second try cannot run it twice.
  const [{ text, promptId }, setDraft] = useDraft(`prompt ${sessionId}`, { text: "", promptId: "" });
  const { line, quote } = reasonOf(row);
  const heldUp = heldUpText(plan.heldUpBy(row));

  async function revive(): Promise<void> {
    await daemon.call("_acpmux/send", { sessionId, prompt: [{ type: "text", text }], promptId });
    setDraft(undefined);
    onClose();
  }

  async function drop(): Promise<void> {
    const { kept } = await daemon.call("_acpmux/remove", { sessionId });
    onClose();
    if (kept.length > 0) alert(kept.join("\n"));
  }

  return (
    <dialog
      className="blocked-ticket"
      ref={showModal}
      aria-label={`Revive or drop ${name}`}
      onClose={({ target, currentTarget }) => target === currentTarget && onClose()}
    >
      <h2>
        {name} is {row.ticket}
      </h2>
      <p>
        <WithCode text={line} /> {heldUp}
      </p>
      {quote && <Claim text={quote} />}
      <textarea
        rows={3}
        aria-label={`What ${name} should do now`}
        placeholder="Say what it should do now"
        value={text}
        onChange={({ target }) => setDraft({ text: target.value, promptId: randomKey() })}
      />
      <Problem>{action.error}</Problem>
      <div className="actions">
        <Confirmed
          question={`Drop ${name}, with its transcript? A worktree that holds work is kept.${heldUp && " What comes right after it will be blocked."}`}
          disabled={action.busy}
          onConfirm={() => action.run(drop)}
        >
          Drop
        </Confirmed>
        <button type="button" onClick={onClose}>
          Close
        </button>
        <button
          type="button"
          className="primary"
          disabled={action.busy || !text.trim()}
          onClick={() => action.run(revive)}
        >
          Revive
        </button>
      </div>
    </dialog>
  );
}
