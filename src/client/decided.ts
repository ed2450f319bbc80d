import { hasReason } from "../protocol/errors.js";
import type { Params } from "../protocol/methods/index.js";
import { describeDecision } from "../transcript/wording.js";
import type { Client } from "./client.js";
import type { Group } from "./groups.js";

export type Decision = Omit<Params<"_acpmux/permission_respond">, "sessionId" | "permissionId">;

/** Gives each request of a group the same decision. A rule that is remembered settles the later ones by itself. */
export async function decideGroup(caller: Pick<Client, "call">, group: Group, choice: Decision): Promise<void> {
  const late: unknown[] = [];
  for (const { sessionId, permissionId } of group)
    await caller
      .call("_acpmux/permission_respond", { ...choice, sessionId, permissionId })
      .catch((error) => (hasReason(error, "permission.already_decided") ? late.push(error) : Promise.reject(error)));
  if (late.length === group.length) throw late[0];
}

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
