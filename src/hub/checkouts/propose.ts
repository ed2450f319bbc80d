import { promptText } from "../../protocol/events.js";
import type { Landed } from "../../protocol/rows.js";
import { checkText, evidenceLines, fenced } from "../../transcript/evidence-text.js";
import { defaultSubject, paragraphs, Work } from "../../workspace/candidate.js";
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
  result: Landed,
): Promise<string> {
  const { worker, options, cargo } = land;
  const { commit } = result;
  if (!(cargo.change instanceof Work)) throw new Error("only a worker's work can be proposed");
  const { account } = cargo.change;
  const { landed, journalId } = worker.record;
  // Release 0.2.0 kept what it had pushed only in the row.
  const earlier = land.checkout.worktree.pushed ?? (landed?.url ? [landed.commit] : []);
  land.update({ pushed: [...earlier.slice(-4), commit] });
  await store.committer.saved();
  await request.push(commit, earlier);
  const subjects = (await cargo.change.subjects()).filter(
    (subject) => ![defaultSubject(worker.name), account.title].includes(subject),
  );
  const [first] = store.journal.page(journalId, { kinds: ["user_message"], limit: 1 }).events;
  const asked =
    first?.kind === "user_message" ? maskSecrets(promptText(first.prompt).trim().split("\n", 1)[0] ?? "") : "";
  const title = account.title ?? subjects[0] ?? (asked.slice(0, TITLE_CHARS) || defaultSubject(worker.name));
  const list = subjects.slice(0, 100).map((subject) => `- ${subject}`);
  const seen = [checkText(result), ...evidenceLines(result).map(({ text }) => text)];
  const body = paragraphs(
    account.report && `The agent's report:\n\n${fenced(account.report)}`,
    list.join("\n"),
    `What acpmux has seen:\n\n${fenced(seen.join("\n"))}`,
    account.trailers,
  );
  return request.open({ title, body, draft: options.draft ?? false });
}
