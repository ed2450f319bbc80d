import { hasReason } from "../protocol/errors.js";
import { describeDecision } from "../transcript/wording.js";
import type { Client } from "./client.js";

/** Who decided a request that is no longer pending, and how. */
export async function whatBecameOf(
  client: Client,
  { sessionId, permissionId }: { sessionId: string; permissionId: string },
): Promise<string> {
  const audit = await client
    .call("_acpmux/audit", { sessionId })
    .catch((error) => (hasReason(error, "session.not_found") ? "removed" : undefined));
  if (audit === "removed") return "Its session was removed";
  const decision = audit?.entries
    .map(({ event }) => event)
    .find((event) => event.kind === "permission_decision" && event.permissionId === permissionId);
  if (decision?.kind !== "permission_decision") return "Decided elsewhere";
  const answers = Object.values(decision.answers ?? {})
    .flat()
    .join(", ");
  return describeDecision(decision) + (answers && `: ${answers}`);
}
