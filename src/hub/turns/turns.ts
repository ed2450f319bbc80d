import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { AcpAgent } from "../../harness/acp-agent.js";
import type { Failure } from "../../harness/failure.js";
import type { Tokens } from "../../harness/observer.js";
import type { JobLost } from "../../machine/far-job.js";
import { LIMITS } from "../../protocol/limits.js";
import { clock } from "../../system/clock.js";
import { TOOL_UPDATES } from "../../transcript/updates.js";
import { paragraphs } from "../../workspace/candidate.js";
import type { Agents } from "../agent/agents.js";
import { briefingFor } from "../agent/briefing.js";
import type { Capacity } from "../agent/capacity.js";
import type { Metering } from "../agent/metering.js";
import type { Placement } from "../agent/placement.js";
import type { Reactions } from "../events.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import type { Pause } from "../session/record.js";
import type { Session } from "../session/session.js";
import { admit } from "./admission.js";
import { handover } from "./history.js";
import { CANCELLED, failedWith, outcomeOfAnswer, outcomeOfEnding, type TurnOutcome } from "./outcomes.js";
import type { PromptQueue, Receipt, Sender, Sending } from "./prompt-queue.js";
import { promptFor } from "./prompt-text.js";
import type { Retries } from "./retries.js";
import { Slots } from "./slots.js";
import { ticketBriefingFor } from "./ticket-briefing.js";

export const A_LIMIT = "a limit at the model's provider";

export interface TurnsParts {
  agents: Agents;
  capacity: Capacity;
  metering: Metering;
  placement: Placement;
  retries: Retries;
  queue: PromptQueue;
  requests: Requests;
}

/** Runs each session's prompts one turn at a time. Harnesses disagree on what a second prompt in mid-turn does. */
export class Turns {
  readonly slots: Slots;
  /** False while recovering and while shutting down, when no turn may begin. */
  private open = false;
  private readonly gatekeepers: ((session: Session) => void)[] = [];

  constructor(
    private readonly services: Uses<"config" | "events" | "sessions" | "settings" | "store">,
    private readonly parts: TurnsParts,
  ) {
    this.slots = new Slots(services, (session) => this.advance(session));
    this.beforeEachTurn((session) => {
      const { retry = session.record.retry, goesOn } = parts.queue.peek(session, session.record.queue[0] ?? "");
      if (retry || goesOn?.retries !== undefined) parts.retries.joinIfLimited(session);
    });
  }

  readonly reactions: Reactions = {
    agent_answered: ({ session, turn, report }) => {
      if (session.record.turn?.startSeq !== turn) return;
      if (report.failure && session.blocker("fallback") && !session.record.turn.cancelling) {
        const pause = { reason: report.failure.kind, message: report.failure.message, because: A_LIMIT };
        return void this.pauseTurn(session, pause, session.record.turn.retries && 0, report.tokens);
      }
      const until = report.failure && this.parts.retries.waitAfter(session, report.failure);
      if (until && report.failure) this.pauseForLimit(session, report.failure, until, report.tokens);
      else this.finish(session, outcomeOfAnswer(session, report), report.tokens);
    },
    agent_gone: ({ session, ending }) => {
      const { turn } = session.record;
      const isToGoOn = turn && (!turn.cancelling || turn.pausing);
      if (isToGoOn && ending.lost) this.goOnAfterLoss(session, ending.lost);
      else if (turn) this.finish(session, outcomeOfEnding(session, ending));
      else this.advance(session);
    },
    launch_failed: ({ session, error }) => {
      // A stop has dropped the queue already, so what is in it now came later and gets a launch of its own.
      if (error.reason === "session.stopped" || !this.open) this.advance(session);
      else this.dropQueue(session, failedWith(error));
    },
    agent_ready: ({ session }) => this.advance(session),
    gate_opened: ({ session }) => this.advance(session),
  };

  /** Goes on with what the last daemon left. */
  recover(): void {
    const unfinished = this.services.sessions.all().filter(({ record }) => record.turn || record.queue.length > 0);
    for (const session of unfinished) {
      if (session.record.turn) this.slots.take(session, { force: true });
      if (session.record.turn?.cancelling) this.endIfCancelIsIgnored(session);
    }
    this.open = true;
    for (const session of unfinished) this.advance(session);
  }

  pause(): void {
    this.open = false;
  }

  /** `check` is called whenever a session is about to be admitted, and may close its gate. */
  beforeEachTurn(check: (session: Session) => void): void {
    this.gatekeepers.push(check);
  }

  /** Interrupts the running turn of a session whose gate is closed. It goes on when the gate opens. */
  interrupt(session: Session, pause: Pause): void {
    if (!session.record.turn || session.record.turn.cancelling) return;
    this.cancel(session);
    this.services.sessions.apply(session, { type: "turn_cancelling", pausing: pause });
  }

  /** The caller has checked that the sender may. */
  submit(sender: Sender, session: Session, prompt: string | ContentBlock[], how: Sending = {}): Receipt {
    const receipt = this.parts.queue.add(sender, session, prompt, how);
    if (session.blocker("trust") && session.record.queue.length > 0) this.parts.requests.askForTrust(session);
    this.services.events.emit("prompt_queued", { session, byDaemon: sender.kind === "daemon" });
    this.advance(session);
    return receipt;
  }

  /** Cancels the named prompt, else the running turn, else the prompt that is next. */
  cancel(session: Session, promptId = session.record.turn?.promptId ?? session.record.queue[0]): void {
    const { launchedAgent: agent, record } = session;
    if (promptId !== undefined && record.queue.includes(promptId))
      return void this.drop(session, [promptId], CANCELLED);
    if (record.turn?.pausing && record.turn.promptId === promptId)
      this.services.sessions.apply(session, { type: "turn_cancelling" });
    if (!agent || record.turn?.promptId !== promptId || record.turn?.cancelling) return;
    agent.cancel();
    this.parts.requests.withdrawAgents(session, "the turn was cancelled");
    if (!record.turn) return;
    this.services.sessions.apply(session, { type: "turn_cancelling" });
    this.endIfCancelIsIgnored(session);
  }

  dropQueue(session: Session, outcome: TurnOutcome): void {
    this.drop(session, session.record.queue, outcome);
  }

  /** Takes the session one step nearer to its next turn. It is safe to call at any time. */
  advance(session: Session): void {
    const { agents, capacity, metering } = this.parts;
    if (!this.open) return;
    const isDue = !session.record.turn && session.record.queue.length > 0;
    for (const check of isDue ? this.gatekeepers : []) if (session.gate.reason === "open") check(session);
    const next = admit(session, () => this.slots.take(session), isDue && metering.isLackedBy(session));
    if (next.step === "rest") this.slots.release(session);
    else if (next.step === "refuse") this.dropQueue(session, failedWith(next.error));
    else if (next.step === "launch") capacity.launch(session);
    else if (next.step === "relaunch")
      void agents.end(session, { why: "it is restarted for its new level or budget", outcome: "cancelled" });
    else if (next.step === "begin") this.begin(session, next.agent, next.promptId);
  }

  private begin(session: Session, agent: AcpAgent, promptId: string): void {
    const { sessions, store } = this.services;
    const { queue } = this.parts;
    const objection = queue.objectionTo(session, promptId);
    if (objection) return void this.drop(session, [promptId], { ...failedWith(objection), ...CANCELLED });
    const sent = queue.take(session, promptId);
    this.parts.metering.followModel(session);
    const briefing = paragraphs(
      !session.harnessFamily.takesSystemPrompt && briefingFor(session),
      ticketBriefingFor(this.services, session, promptId),
    );
    const history = session.record.conversation?.prompted
      ? ""
      : `${briefing && `${briefing}\n\n`}${handover(store.journal, session, sent.goesOn !== undefined)}`;
    sessions.apply(session, { type: "turn_started", promptId, sent });
    agent.prompt(session.record.turn?.startSeq ?? 0, promptFor(session, agent, sent, history));
  }

  private finish(session: Session, outcome: TurnOutcome, tokens?: Tokens): void {
    const { turn } = session.record;
    if (!turn) return;
    if (turn.pausing && outcome.outcome === "cancelled")
      return void this.pauseTurn(session, turn.pausing, turn.retries, tokens);
    const result = { promptId: turn.promptId, ...outcome };
    this.services.sessions.apply(session, { type: "turn_ended", result });
    this.services.events.emit("turn_ended", { session, result, tokens });
    // A harness reads its key once, so only a new agent would find that the person has signed in since.
    if (outcome.error?.kind === "sign_in")
      void this.parts.agents.end(session, { why: "it is not signed in", outcome: "failed" });
    // Back of the line, so that a child with a long queue does not starve its siblings.
    this.slots.release(session);
    this.advance(session);
  }

  /** The same turn goes on in a new job, from the files and the conversation that last came home. */
  private goOnAfterLoss(session: Session, lost: JobLost): void {
    const refusal = this.parts.placement.noteLoss(session, lost);
    if (refusal) return void this.finish(session, failedWith(refusal));
    const message = `${lost.message} It goes on from its last checkpoint.`;
    this.pauseTurn(session, { reason: "runner", message, because: "" }, undefined);
  }

  private pauseForLimit(session: Session, { kind, message }: Failure, until: number, tokens?: Tokens): void {
    const { journalId, turn } = session.record;
    // Work that has been done since the last failure shows that the limit was over.
    const hasWorked =
      this.services.store.journal.page(journalId, { afterSeq: turn?.startSeq, kinds: TOOL_UPDATES, limit: 1 }).events
        .length > 0;
    const retries = (hasWorked ? 0 : (turn?.retries ?? 0)) + 1;
    const pause = {
      reason: kind,
      until,
      message: `${message} (try ${retries} of ${LIMITS.retries})`,
      because: kind === "network" ? "a dropped connection" : A_LIMIT,
    };
    this.pauseTurn(session, pause, retries, tokens);
  }

  private pauseTurn(
    session: Session,
    { because, ...pause }: Pause,
    retries: number | undefined,
    tokens?: Tokens,
  ): void {
    const promptId = session.record.turn?.promptId ?? "";
    if (pause.reason === "runner") this.parts.queue.keepLostTurn(session, promptId);
    else this.parts.queue.keepRestOfTurn(session, promptId, because, retries);
    this.services.sessions.apply(session, { type: "turn_paused", event: { kind: "turn_paused", promptId, ...pause } });
    this.services.events.emit("turn_paused", { session, tokens });
    this.slots.release(session);
    this.advance(session);
  }

  private drop(session: Session, promptIds: readonly string[], outcome: TurnOutcome): void {
    for (const promptId of promptIds) {
      const result = { promptId, ...outcome };
      this.services.sessions.apply(session, {
        type: "prompt_dropped",
        sent: this.parts.queue.take(session, promptId),
        result,
      });
      this.services.events.emit("prompt_dropped", { session, result });
    }
    this.advance(session);
  }

  private endIfCancelIsIgnored(session: Session): void {
    const cancelled = session.record.turn?.startSeq;
    clock.after(this.services.config.timeoutMs("cancelSeconds"), () => {
      if (session.record.turn?.startSeq !== cancelled) return;
      void this.parts.agents.end(session, { why: "the agent ignored the cancel and was ended", outcome: "cancelled" });
    });
  }
}
