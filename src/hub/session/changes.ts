/** Every way in which a session's record can change, and what each writes in the journal. */

import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Level } from "../../authority/standing.js";
import type { Budget } from "../../protocol/budgets.js";
import type { Attribution, EventBody, EventOf } from "../../protocol/events.js";
import { textAt } from "../../protocol/json.js";
import { copyGrants, copyRules } from "../../protocol/levels.js";
import type { Report, TurnResult } from "../../protocol/rows.js";
import type { ProtectedFiles } from "../../workspace/protected-files.js";
import { type AgentChange, effectOnAgent } from "./agent-changes.js";
import { effectOfFallingBack } from "./fallback-changes.js";
import type { Blocker } from "./gate.js";
import type { AgentRecord, Echo, Fallback, News, Pause, ReviewTask, SessionRecord } from "./record.js";
import { effectOfRewinding, type Restored } from "./rewind-changes.js";

/** `goesOn` is set for the rest of a paused turn. `author` is set where the words are a session's, though someone else sent them: "session NAME". */
export type SentPrompt = {
  prompt: ContentBlock[];
  author?: string;
  literal?: boolean;
  retry?: boolean;
  goesOn?: {
    retries?: number;
    /** What was steered into the turn before its pause. */
    steers?: SentPrompt[];
    /** Its job on a runner was lost, with whatever had not come home. */
    isLost?: boolean;
  };
} & Attribution;

export type SessionChange =
  /** For the journal alone. */
  | { type: "noted"; event: EventBody }
  | { type: "renamed"; name: string }
  | { type: "model_set"; model: string }
  | { type: "fallback_set"; fallback: Fallback }
  | { type: "fell_back"; to: Fallback; family: string; event: EventBody }
  | { type: "checkpoint_taken" }
  | ({ type: "rewound"; event: EventBody } & Restored)
  | { type: "option_set"; id: string; value: string | boolean }
  | { type: "level_set"; level: Level; kind: EventOf<"level_changed">["change"]; why: string; who: Attribution }
  /** The level named no mode, and the agent has said which one it is in. */
  | { type: "mode_learned"; mode: string }
  | { type: "parent_checked"; starterLevel: string }
  /** `event` is what the journal says of it, if anything. */
  | { type: "gate_closed"; blocker: Blocker; event?: EventBody }
  | { type: "gate_opened"; reason: Blocker["reason"]; event?: EventBody }
  | { type: "placed"; runner: string | undefined }
  | { type: "job_setup_set"; jobSetup: SessionRecord["jobSetup"] }
  | { type: "agent_spawned"; agent: AgentRecord }
  | AgentChange
  | { type: "conversation_opened"; id: string; prompted: boolean }
  | { type: "agent_ready"; how: EventOf<"agent_started">["how"] }
  | { type: "agent_gone"; why: string; isLost?: boolean }
  | { type: "prompt_queued"; promptId: string; first?: boolean; firstWords?: string }
  | { type: "prompt_held"; promptId: string; held: boolean }
  | { type: "reported"; report: Report }
  | { type: "plan_changed"; fields: Pick<SessionRecord, "ticket" | "after" | "backlog" | "title">; event?: EventBody }
  | { type: "review_changed"; reviewTask: ReviewTask }
  | { type: "prompt_steered"; promptId: string; sent: SentPrompt }
  | { type: "prompt_dropped"; sent: SentPrompt; result: TurnResult }
  | { type: "turn_started"; promptId: string; sent: SentPrompt }
  | { type: "turn_cancelling"; pausing?: Pause }
  | { type: "turn_paused"; event: EventBody }
  | { type: "budget_set"; budget: Budget | undefined; who: Attribution }
  | { type: "settings_learned"; fields: Partial<Pick<SessionRecord, "model" | "effort" | "reported">> }
  | { type: "turn_ended"; result: TurnResult }
  | {
      type: "metered";
      totals: Pick<
        SessionRecord,
        | "metered"
        | "limits"
        | "refusedUntil"
        | "usage"
        | "treeUsage"
        | "provisional"
        | "reportedCost"
        | "reportedTokens"
        | "reportedParts"
        | "provisionalIsOld"
        | "reportedAtResume"
        | "context"
      >;
    }
  | {
      type: "checkout_changed";
      fields: Pick<
        SessionRecord,
        | "worktree"
        | "changes"
        | "weakened"
        | "conflicts"
        | "onTarget"
        | "landed"
        | "parts"
        | "lastSpan"
        | "landFailure"
        | "review"
      >;
      event?: EventBody;
    }
  | { type: "protected_files_found"; files: ProtectedFiles }
  | { type: "host_denied"; host: string }
  | { type: "parent_woken"; echo: Echo }
  | { type: "news_set"; news: News | undefined; at?: number };

/** Appends to the session's journal, and returns the event's `seq`. */
type Journal = (event: EventBody) => number;

/** The fields that a change replaces. */
export function effectOf(record: SessionRecord, change: SessionChange, journal: Journal): Partial<SessionRecord> {
  const { agent, turn, conversation } = record;
  const blockersBut = (reason: Blocker["reason"]) => record.blockers.filter((blocker) => blocker.reason !== reason);
  const queueBut = (promptId: string) => record.queue.filter((queued) => queued !== promptId);
  if ("event" in change && change.event) journal(change.event);
  switch (change.type) {
    case "noted":
      return {};
    case "placed":
      return { runner: change.runner };
    case "job_setup_set":
      return { jobSetup: change.jobSetup };
    case "renamed":
      return { name: change.name };
    case "model_set":
      return { model: change.model };
    case "fallback_set":
      return { fallback: change.fallback };
    case "fell_back":
      return effectOfFallingBack(record, change.to, change.family);
    case "checkpoint_taken":
      return { checkpointDue: undefined };
    case "rewound":
      return effectOfRewinding(record, change);
    case "option_set":
      return { options: { ...record.options, [change.id]: change.value } };
    case "level_set": {
      const { level, kind, why, who } = change;
      const rules = level.rules === record.level.rules ? undefined : copyRules(level.rules);
      journal({
        kind: "level_changed",
        change: kind,
        policy: level.policy,
        mode: level.toggle ?? level.mode,
        rules,
        sandbox: level.sandbox && copyGrants(level.sandbox),
        why,
        ...who,
      });
      return { level };
    }
    case "mode_learned":
      return { level: { ...record.level, mode: change.mode } };
    case "parent_checked":
      return { needsParentCheck: { starterLevel: change.starterLevel } };
    case "gate_closed":
      return { blockers: [...blockersBut(change.blocker.reason), change.blocker] };
    case "gate_opened":
      return { blockers: blockersBut(change.reason) };
    case "agent_spawned":
      return { agent: change.agent };
    case "conversation_opened":
      return {
        conversation: { id: change.id, prompted: change.prompted },
        ...(!change.prompted && {
          reportedCost: undefined,
          reportedTokens: undefined,
          reportedParts: undefined,
          reportedAtResume: undefined,
          context: undefined,
        }),
      };
    case "agent_ready":
      journal({ kind: "agent_started", how: change.how });
      return { agent: agent && { ...agent, ready: true, inMode: true }, needsParentCheck: undefined };
    case "agent_gone":
      if (agent?.ready) journal({ kind: "agent_exited", why: change.why });
      // The work that a report of this turn speaks of may have gone with the job.
      return {
        agent: undefined,
        ...(change.isLost && turn && record.report && { report: { ...record.report, outdated: true } }),
      };
    case "prompt_steered": {
      const seq = journal({ kind: "user_message", promptId: change.promptId, ...change.sent, steered: true });
      return {
        queue: queueBut(change.promptId),
        turn: turn && { ...turn, steerSeqs: [...(turn.steerSeqs ?? []), seq] },
      };
    }
    case "prompt_queued":
      return {
        queue: change.first ? [change.promptId, ...record.queue] : [...record.queue, change.promptId],
        blockers: blockersBut("stopped"),
        news: undefined,
        firstWords: record.firstWords ?? change.firstWords,
      };
    case "prompt_held":
      return { held: record.queue.filter((id) => (id === change.promptId ? change.held : record.held?.includes(id))) };
    case "reported": {
      const { at: _at, ...claim } = change.report;
      journal({ kind: "reported", ...claim });
      return { report: change.report };
    }
    case "plan_changed":
      return change.fields;
    case "review_changed":
      return { reviewTask: change.reviewTask };
    case "prompt_dropped": {
      const { sent, result } = change;
      // The prompt never ran, but what was typed is kept, and whoever waits for its turn gets a result.
      if (!sent.goesOn) journal({ kind: "prompt_dropped", promptId: result.promptId, ...sent });
      journal({ kind: "turn_result", ...result });
      const lastTurn = turn ? record.lastTurn : { ...result, startSeq: record.lastTurn?.startSeq ?? 0 };
      // Dropping the rest of a paused turn ends that turn.
      const ended = sent.goesOn && !turn && record.worktree && { checkpointDue: true };
      return { queue: queueBut(result.promptId), lastTurn, ...ended };
    }
    case "turn_started": {
      const {
        promptId,
        sent: { retry = record.retry, goesOn, ...sent },
      } = change;
      const retries = goesOn ? goesOn.retries : retry ? 0 : undefined;
      journal({ kind: "user_message", promptId, ...sent });
      const isUsers = !sent.bySession && !sent.author && !sent.literal && sent.prompt.length === 1;
      const command = isUsers ? /^\/.{1,100}$/.exec(textAt(sent.prompt[0], "text")?.trim() ?? "")?.[0] : undefined;
      return {
        turn: { promptId, retries, command, startSeq: journal({ kind: "turn_started", promptId }) },
        landFailure: undefined,
        // A notice from the daemon is no new work, so a lead's report outlasts the news that wakes it.
        report: record.report && sent.by !== "daemon" && !goesOn ? { ...record.report, outdated: true } : record.report,
        queue: queueBut(promptId),
        conversation: conversation && { ...conversation, prompted: true },
        agent: agent && { ...agent, replaying: undefined, worksUnprompted: undefined },
      };
    }
    case "turn_cancelling":
      return { turn: turn && { ...turn, cancelling: true, pausing: change.pausing } };
    case "turn_paused":
      return { turn: undefined, queue: [...(turn ? [turn.promptId] : []), ...record.queue] };
    case "budget_set":
      journal({ kind: "budget_changed", budget: change.budget ?? null, ...change.who });
      return { budget: change.budget };
    case "settings_learned":
      return change.fields;
    case "turn_ended":
      journal({ kind: "turn_result", ...change.result });
      return {
        turn: undefined,
        lastTurn: { ...change.result, startSeq: turn?.startSeq ?? 0, command: turn?.command },
        checkpointDue: record.worktree && true,
      };
    case "metered":
      return change.totals;
    case "checkout_changed":
      return change.fields;
    case "protected_files_found": {
      const { sandboxPaths } = record;
      return {
        sandboxPaths: sandboxPaths && { ...sandboxPaths, inPlace: { ...sandboxPaths.inPlace, ...change.files } },
      };
    }
    case "host_denied":
      return { deniedHosts: [...(record.deniedHosts ?? []), change.host] };
    case "parent_woken":
      return { echo: change.echo };
    case "news_set":
      return { news: change.news, newsAt: change.at ?? record.newsAt };
    default:
      return { agent: agent && { ...agent, ...effectOnAgent(agent, change) } };
  }
}
