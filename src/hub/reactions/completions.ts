import { basename } from "node:path";
import { bareWord, completes } from "../../protocol/completion-words.js";
import { originAt } from "../checkouts/making.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

const MAX_COMPLETIONS = 20;

/** What a word that begins with `/` or `@` may become. */
export async function completionsFor(
  services: Uses<"machine" | "sessions" | "worktrees">,
  session: Session,
  word: string,
): Promise<{ word: string; detail?: string }[]> {
  const typed = bareWord(word);
  const commands = (services.sessions.offerOf(session).commands ?? []).map(({ name, description }) => ({
    word: `/${name}`,
    detail: description,
  }));
  const all = word.startsWith("/")
    ? commands
    : word.startsWith("@")
      ? (await filesOf(services, session)).map((path) => ({ word: /\s/.test(path) ? `@"${path}"` : `@${path}` }))
      : [];
  const rank = ({ word: candidate }: { word: string }) =>
    (basename(bareWord(candidate)).startsWith(typed) ? 0 : 1000) + candidate.length;
  const matching = all.filter((each) => completes(each.word, word));
  return matching.sort((first, second) => rank(first) - rank(second)).slice(0, MAX_COMPLETIONS);
}

async function filesOf(
  services: Uses<"machine" | "sessions" | "worktrees">,
  { record: { cwd }, environment }: Session,
): Promise<string[]> {
  const { git } = originAt(services, cwd, environment);
  const listing = git.script("git ls-files -z --cached --others --exclude-standard || ls -A | tr '\\n' '\\0'");
  return (await listing.catch(() => "")).split("\0").filter(Boolean);
}
