import { useEffect, useRef, useState } from "react";
import { POLICIES, RANKS } from "../protocol/levels.js";
import { randomKey, useAction, useQuery } from "./calls.js";
import { daemon, useDaemon } from "./daemon.js";
import { useDraft } from "./drafts.js";
import { Options, Problem } from "./parts.js";
import { sessionLink } from "./route.js";
import { BUDGET_EXAMPLE, budgetFrom } from "./session/budget.js";

const RANK_WORDS = { asking: "asks first", edits: "edits unasked", auto: "a model decides", full: "full access" };

export function NewSession({ onClose }: { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const { result, error } = useQuery("_acpmux/harnesses", {});
  const recent = useDaemon()
    .rows.filter((row) => !row.worktree && !row.parent && !row.host)
    .toReversed();
  const [chosen, setChosen] = useState<string>();
  const [draft, setDraft] = useDraft("first prompt", "");
  const found = result?.harnesses.filter(({ path }) => path) ?? [];
  const harness = found.find(({ name, isDefault }) => (chosen ? name === chosen : isDefault)) ?? found[0];
  useEffect(() => dialog.current?.showModal(), []);
  /** The key makes a second try after a lost connection start nothing new. */
  const attempt = useRef({ key: randomKey(), isWanted: true });
  const cancel = () => {
    attempt.current.isWanted = false;
    onClose();
  };

  async function start(form: FormData): Promise<void> {
    const field = (name: string) => String(form.get(name) ?? "").trim() || undefined;
    const params = {
      ...{
        name: field("name"),
        cwd: field("cwd"),
        model: field("model"),
        mode: field("mode"),
      },
      harness: harness?.name,
      policy: POLICIES.find((policy) => policy === field("policy")),
      worktree: form.has("worktree") || undefined,
      sandbox: form.has("sandbox") || undefined,
      base: field("base"),
      budget: field("budget") ? budgetFrom(field("budget") ?? "") : undefined,
      retry: true,
      idempotencyKey: attempt.current.key,
    };
    const row = await daemon.call("_acpmux/start", params);
    const { sessionId } = row;
    // The prompt is sent only once the agent is up, so that Cancel until then runs nothing.
    if (!attempt.current.isWanted) return void (await daemon.call("_acpmux/remove", { sessionId }));
    const prompt = field("prompt");
    if (prompt) await daemon.call("_acpmux/send", { sessionId, prompt, promptId: attempt.current.key });
    setDraft(undefined);
    location.assign(sessionLink(sessionId));
    onClose();
  }

  return (
    <dialog ref={dialog} onClose={cancel} aria-labelledby="new-session">
      <form
        className="fields"
        onChange={action.clear}
        onSubmit={(event) => {
          event.preventDefault();
          if (!action.busy) void action.run(() => start(new FormData(event.currentTarget)));
        }}
      >
        <h2 id="new-session">New session</h2>
        <label className="whole">
          First prompt
          <textarea
            name="prompt"
            value={draft}
            onChange={({ target }) => setDraft(target.value)}
            rows={4}
            placeholder="What should it do? You can also say later."
          />
        </label>
        <label className="whole">
          Folder
          <input name="cwd" list="folders" required defaultValue={recent[0]?.cwd} placeholder="~/src/project" />
          <datalist id="folders">
            <Options values={recent.slice(0, 200).map(({ cwd }) => cwd)} />
          </datalist>
        </label>
        <label>
          Harness
          <select value={harness?.name ?? ""} onChange={({ target }) => setChosen(target.value)}>
            <Options values={found.map(({ name }) => name)} />
          </select>
        </label>
        <label>
          Model
          <input name="model" list="models" placeholder="The default" />
          <datalist id="models">
            <Options values={recent.flatMap((row) => (row.harness === harness?.name && row.model) || [])} />
          </datalist>
        </label>
        <label>
          Policy
          <select name="policy">
            <option value="">The default</option>
            <Options values={POLICIES} />
          </select>
        </label>
        <label>
          Mode
          <select name="mode" key={harness?.name}>
            <option value="">The default</option>
            {RANKS.flatMap((rank) =>
              harness?.modes[rank].map((mode) => (
                <option key={mode} value={mode}>
                  {mode} ({RANK_WORDS[rank]})
                </option>
              )),
            )}
          </select>
        </label>
        <label>
          Name
          <input name="name" placeholder="Optional" autoComplete="off" />
        </label>
        <label className="whole">
          Budget
          <input name="budget" placeholder={BUDGET_EXAMPLE} autoComplete="off" />
        </label>
        <label>
          Base
          <input name="base" placeholder="A branch for its worktree" autoComplete="off" />
        </label>
        <label className="check">
          <input type="checkbox" name="worktree" /> In a git worktree of its own
        </label>
        <label className="check">
          <input type="checkbox" name="sandbox" /> In a sandbox, asking nothing
        </label>
        <Problem>
          {action.error ??
            error ??
            (result && !harness ? "No harness was found. Run `acpmux harness install claude`." : undefined)}
        </Problem>
        <div className="actions">
          <button type="button" onClick={cancel}>
            Cancel
          </button>
          <button type="submit" className="primary" disabled={action.busy || !harness}>
            {action.busy ? "Starting…" : "Start"}
          </button>
        </div>
      </form>
    </dialog>
  );
}
