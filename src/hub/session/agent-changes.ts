/** Every way in which the record of a running agent can change. */

import type { Job } from "../../harness/observer.js";
import type { Frozen } from "../../protocol/json.js";
import type { AgentRecord } from "./record.js";

export type AgentChange =
  | { type: "greeted"; outdated: string | undefined; steers: boolean | undefined }
  | { type: "replay_began" | "replay_ended" }
  | { type: "mode_requested" | "mode_confirmed" }
  | { type: "jobs_listed"; jobs: Record<string, Job> }
  | { type: "own_work_began" | "own_work_ended" }
  | { type: "steer_offered" | "steer_answered"; promptId: string }
  | { type: "meter_used" }
  | { type: "cost_estimated"; amount: number }
  | { type: "tokens_tallied" | "cost_reported" };

/** The fields that a change replaces. */
export function effectOnAgent(agent: Frozen<AgentRecord>, change: AgentChange): Partial<AgentRecord> {
  switch (change.type) {
    case "greeted":
      return { outdated: change.outdated, steers: change.steers || undefined };
    case "replay_began":
      return { replaying: true };
    case "replay_ended":
      return { replaying: undefined };
    case "mode_requested":
      return { inMode: false };
    case "mode_confirmed":
      return { inMode: true };
    case "jobs_listed":
      return { jobs: change.jobs };
    case "own_work_began":
      return { worksUnprompted: true };
    case "own_work_ended":
      return { worksUnprompted: undefined };
    case "steer_offered":
      return { steering: [...(agent.steering ?? []), change.promptId] };
    case "steer_answered":
      return { steering: agent.steering?.filter((id) => id !== change.promptId) };
    case "meter_used":
      return { meter: agent.meter && { ...agent.meter, isUsed: true } };
    case "cost_estimated":
      return { unreportedCost: (agent.unreportedCost ?? 0) + change.amount };
    case "tokens_tallied":
      return { hasTallied: true };
    case "cost_reported":
      return { hasTallied: true, unreportedCost: undefined };
  }
}
