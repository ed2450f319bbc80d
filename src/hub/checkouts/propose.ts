import { promptText } from "../../protocol/events.js";
import { defaultSubject } from "../../workspace/candidate.js";
import type { PullRequest } from "../../workspace/pull-request.js";
import { maskSecrets } from "../secrets.js";
import type { Uses } from "../services.js";
import type { Land } from "./land.js";

const TITLE_CHARS = 100;

/** Pushes the checked commit, and opens its pull request unless one is open already. Resolves with the address. */
export async function propose(
  { store }: Uses<"store">,
  land: Land,
  request: PullRequest,
  commit: string,
): Promise<string> {
  const { worker, options } = land;
  const { landed, journalId } = worker.record;
  // Release 0.2.0 kept what it had pushed only in the row.
  const earlier = land.checkout.worktree.pushed ?? (landed?.url ? [landed.commit] : []);
  land.update({ pushed: [...earlier.slice(-4), commit] });
  await store.committer.saved();
  await request.push(commit, earlier);
  const subjects = (await land.work.subjects()).filter((subject) => subject !== defaultSubject(worker.name));
  const [first] = store.journal.page(journalId, { kinds: ["user_message"], limit: 1 }).events;
  const asked =
    first?.kind === "user_message" ? maskSecrets(promptText(first.prompt).trim().split("\n", 1)[0] ?? "") : "";
  const title = subjects[0] ?? (asked.slice(0, TITLE_CHARS) || defaultSubject(worker.name));
  const body =
    subjects
      .slice(0, 100)
      .map((subject) => `- ${subject}`)
      .join("\n") || title;
  return request.open({ title, body, draft: options.draft ?? false });
}
