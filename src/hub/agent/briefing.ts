import type { Session } from "../session/session.js";

/** What an agent is told about where it runs. Empty if there is nothing to tell. */
export function briefingFor({ level, record }: Session): string {
  if (!level.sandbox || !record.enclosure) return "";
  const writable = [record.enclosure.root, "$HOME", "/tmp", ...level.sandbox.write].join(", ");
  return (
    `[acpmux] You run in a sandbox. You can write only ${writable}${record.enclosure.inPlace ? ", and not .git" : ""}. ` +
    "The network is reached through $HTTPS_PROXY: connecting to a new host asks the user, and a refusal says why. " +
    "For anything else that you lack, tell the user, who can run `acpmux session set`."
  );
}
