import { AcpmuxError } from "../protocol/errors.js";
import type { PendingRequest } from "../protocol/rows.js";
import type { Cli } from "./cli.js";
import { usageError } from "./exit.js";
import { oneLine } from "./output.js";

/** The request that a command means. It never guesses between two. */
export async function pickRequest(cli: Cli, session: string, id: string | undefined): Promise<PendingRequest> {
  const { prompts: requests } = await cli.call("_acpmux/pending", { sessionId: session });
  const matching = id === undefined ? requests : requests.filter(({ permissionId }) => permissionId === id);
  const [only] = matching;
  if (only && matching.length === 1) return only;
  if (only) {
    const list = matching.map(({ permissionId, title }) => `${permissionId} (${oneLine(title, 40)})`).join(", ");
    throw usageError(`${session} waits on ${matching.length} requests. Name one: ${list}.`);
  }
  // The request is not pending, so this call decides nothing. The daemon's refusal says what became of the request.
  if (id !== undefined) await cli.call("_acpmux/permission_respond", { sessionId: session, permissionId: id });
  throw new AcpmuxError(
    "permission.not_found",
    `${session} is not waiting on anything. \`acpmux pending\` shows what is.`,
  );
}
