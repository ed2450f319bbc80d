import { getsTools } from "../../authority/life-cycle.js";
import type { Session } from "../session/session.js";

const TEAMWORK =
  "[acpmux] The acpmux tools run other agents as your sub-sessions. Use them only for large, separate work, and give each " +
  "that edits a worktree. Start them all, then end your turn: you are woken with news, so never poll. Read the news with " +
  "wait_for_sessions, review with get_changes, and merge with land_session, or start them with `land`. If you work unattended, end your task " +
  "with the report tool. `acpmux guide` says more.";

const ON_A_RUNNER =
  " The sandbox may move to another machine between turns, and files that git ignores do not move with it. Git's history begins where your work did.";

export function systemPromptFor(session: Session): string {
  return [getsTools(session) && TEAMWORK, briefingFor(session)].filter(Boolean).join("\n");
}

/** What an agent is told about where it runs. Empty if there is nothing to tell. */
export function briefingFor({ level, record }: Session): string {
  if (!level.sandbox || !record.sandboxPaths) return "";
  const writable = [record.sandboxPaths.root, "$HOME", "/tmp", ...level.sandbox.write].join(", ");
  return (
    `[acpmux] You run in a sandbox. You can write only ${writable}${record.sandboxPaths.inPlace ? ", and not .git" : ""}. ` +
    "The network is reached through $HTTPS_PROXY: connecting to a new host asks the user, and a refusal says why. " +
    "For anything else that you lack, tell the user, who can run `acpmux session set`." +
    (record.runner ? ON_A_RUNNER : "")
  );
}
