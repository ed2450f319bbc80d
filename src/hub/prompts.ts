import { EventEmitter } from "node:events";
import { realpathSync } from "node:fs";
import { checkAnswers } from "../authority/answers.js";
import { authorizeDecision, isAnswerable, policyChanged } from "../authority/decide.js";
import { judge, type Verdict } from "../authority/judge.js";
import type { World } from "../authority/standing.js";
import { assertFullAccessAllowed } from "../authority/start.js";
import type { Ask, Decision } from "../harness/ask.js";
import { readRequest } from "../harness/families.js";
import type { AgentRequest } from "../harness/family.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { DecisionOutcome, EventOf } from "../protocol/events.js";
import type { PendingPrompt } from "../protocol/rows.js";
import { RPC_CODES, type RpcId } from "../protocol/rpc.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { Home } from "../system/home.js";
import type { Agents } from "./agents.js";
import type { ConfigFile } from "./config.js";
import type { Levels } from "./levels.js";
import { promptView, trustCard } from "./prompt-view.js";
import { answersForRecord, choiceOf, itemsToAnswer, type Reply } from "./reply.js";
import { requestToJudge } from "./request-to-judge.js";
import { maskDeep } from "./secrets.js";
import type { OpenPrompt, PromptRecord, Session } from "./session.js";
import { attribution, type Sessions } from "./sessions.js";
import { newId } from "./tokens.js";

type Verdicts = Pick<EventOf<"permission_decision">, "outcome" | "by" | "byRemote" | "answeredBy" | "because">;
type Decided = Verdicts & { callKey?: string };

export interface PromptsParts {
  agents: Agents;
  config: ConfigFile;
  home: Home;
  levels: Levels;
  sessions: Sessions;
  store: Store;
  world: World;
}

interface PromptsEvents {
  opened: [session: Session, prompt: OpenPrompt];
  closed: [session: Session, prompt: OpenPrompt, outcome: DecisionOutcome];
}

/** Everything that an agent waits on, from the moment it asks until someone who may decide does. */
export class Prompts extends EventEmitter<PromptsEvents> {
  private readonly records: Table<PromptRecord>;
  private readonly decisions: Table<Decided>;
  private readonly realHome: string;

  constructor(private readonly parts: PromptsParts) {
    super();
    const { agents, home, levels, store } = parts;
    this.records = store.table("prompts");
    this.decisions = store.table("decisions");
    this.realHome = realpathSync(home.dir);
    this.restore();
    agents.on("request", (session, id, request) => this.receive(session, id, request));
    agents.on("withdrawn", (session, id) =>
      this.withdraw(session, ({ origin }) => origin?.requestId === id, "it no longer asks"),
    );
    agents.on("gone", (session, { why }) => this.withdraw(session, ({ origin }) => origin !== undefined, why));
    agents.on("adopted", () => this.rejudge(parts.sessions.all()));
    parts.config.on("changed", () => {
      // The default policy may have changed, and with it any row and any verdict.
      for (const session of parts.sessions.all()) parts.sessions.touch(session);
      this.rejudge(parts.sessions.all());
    });
    levels.on("changed", (sessions) => this.rejudge(sessions));
  }

  /** Oldest first. */
  pending(sessions: Iterable<Session>): PendingPrompt[] {
    return [...sessions]
      .flatMap((session) =>
        [...session.prompts.values()].map((prompt) => promptView(session, prompt, this.parts.world)),
      )
      .sort((first, second) => first.askedAt - second.askedAt);
  }

  askForTrust(session: Session): void {
    if (session.prompts.size === 0) this.open(session, trustCard(session), undefined);
  }

  /**
   * The one way in for a decision. It checks everything itself and awaits nothing, so no level or setting can change
   * between the check and the commit, and of two decisions the first wins.
   */
  settle(session: Session, reply: Reply): void {
    const { world, levels } = this.parts;
    const prompt = session.prompts.get(reply.permissionId);
    if (!prompt) return void this.assertRepeat(session, reply);
    const { ask } = prompt;
    const view = promptView(session, prompt, world);
    const choice = choiceOf(reply, view);
    const attempt = { ...reply, asker: session, prompt: view, choice, claimsAuthor: reply.claimsAuthor ?? false };
    const by = authorizeDecision(
      { ...attempt, answerability: ask.answerability, verdict: this.judge(session, ask) },
      world,
    );
    const { bySession: answeredBy, byRemote } = attribution(reply.actor);
    const author = { by, byRemote, callKey: reply.callKey };
    if (choice.kind === "deny") this.close(session, prompt, choice, { outcome: "denied", ...author });
    else if (choice.kind === "answers") {
      const items = itemsToAnswer(view);
      const picked = checkAnswers(items, maskDeep(items), reply.answers ?? {});
      this.close(session, prompt, { kind: "answers", picked }, { outcome: "answered", answeredBy, ...author });
    } else {
      const { optionId, kind, switchesTo, lifts } = choice.option;
      if (switchesTo && lifts) assertFullAccessAllowed(session.modes, switchesTo, world);
      const allowed = kind.startsWith("allow");
      this.close(session, prompt, { kind: "option", optionId }, { outcome: allowed ? "allowed" : "denied", ...author });
      // An approved plan ends planning, whether or not the option names the mode that follows.
      const mode = switchesTo ?? (allowed && ask.kind === "plan" ? session.level.mode : null);
      if (mode) levels.switchMode(session, mode, { by, byRemote }, reply.liftAncestors && by === "person");
    }
  }

  withdrawAll(session: Session, because: string): void {
    this.withdraw(session, () => true, because);
  }

  /** Lets the policy decide what it now can. */
  rejudge(sessions: Session[]): void {
    for (const session of sessions) for (const prompt of session.prompts.values()) this.decideByPolicy(session, prompt);
  }

  forget(session: Session): void {
    this.decisions.deleteUnder(session.id);
  }

  private restore(): void {
    for (const record of this.records.load().sort((first, second) => first.askedAt - second.askedAt)) {
      const session = this.parts.sessions.withId(record.sessionId);
      const ask =
        session && (record.origin ? readRequest(session.harnessFamily, record.origin.request) : trustCard(session));
      if (!session || !ask) this.records.delete(record.permissionId);
      else {
        record.answerable &&= ask.answerability !== "never";
        session.prompts.set(record.permissionId, { record, ask });
      }
    }
  }

  private receive(session: Session, requestId: RpcId, request: AgentRequest): void {
    this.parts.config.refresh();
    const ask = readRequest(session.harnessFamily, request);
    if (ask) this.open(session, ask, { requestId, request });
    else session.agent?.link.refuse(requestId, RPC_CODES.methodNotFound, `acpmux does not serve ${request.method}`);
  }

  private open(session: Session, ask: Ask, origin: PromptRecord["origin"]): void {
    const { sessions, world } = this.parts;
    const answerable = isAnswerable(ask.answerability, world);
    const record = { permissionId: newId("p"), sessionId: session.id, askedAt: Date.now(), answerable, origin };
    const prompt = { record, ask };
    const { kind, sessionId: _id, sessionName: _name, ...shown } = promptView(session, prompt, world);
    sessions.log(session, { kind: "permission_request", promptKind: kind, ...shown });
    session.prompts.set(record.permissionId, prompt);
    this.records.put(record.permissionId, record);
    sessions.touch(session);
    if (session.record.turn?.cancelling) this.withdrawAll(session, "the turn was cancelled");
    else if (!this.decideByPolicy(session, prompt)) this.emit("opened", session, prompt);
  }

  private judge(session: Session, ask: Ask): Verdict {
    // A trust card is the daemon's own question about a start, not something that the session asks to do.
    if (ask.kind === "trust") return { action: "ask" };
    return judge(session, requestToJudge(session, ask, this.realHome), this.parts.world);
  }

  private decideByPolicy(session: Session, prompt: OpenPrompt): boolean {
    const verdict = this.judge(session, prompt.ask);
    if (verdict.action === "ask") return false;
    const { by, because } = verdict;
    const once = prompt.ask.options?.find((option) => option.kind === "allow_once" && !option.switchesTo);
    if (verdict.action === "deny") this.close(session, prompt, { kind: "deny" }, { outcome: "denied", by, because });
    else if (once)
      this.close(session, prompt, { kind: "option", optionId: once.optionId }, { outcome: "allowed", by, because });
    return !session.prompts.has(prompt.record.permissionId);
  }

  private withdraw(session: Session, matches: (record: PromptRecord) => boolean, because: string): void {
    for (const prompt of session.prompts.values()) {
      if (matches(prompt.record))
        this.close(session, prompt, { kind: "cancel" }, { outcome: "cancelled", by: "daemon", because });
    }
  }

  private close(session: Session, prompt: OpenPrompt, decision: Decision, decided: Decided): void {
    const { record, ask } = prompt;
    const { permissionId, origin } = record;
    // First, because it may still refuse a value.
    const result = ask.reply(decision);
    session.prompts.delete(permissionId);
    this.records.delete(permissionId);
    this.decisions.put(`${session.id}/${permissionId}`, decided);
    if (origin) session.agent?.link.respond(origin.requestId, result);
    const { callKey: _key, ...verdicts } = decided;
    this.parts.sessions.log(session, {
      kind: "permission_decision",
      permissionId,
      promptKind: ask.kind,
      title: ask.command ?? ask.title,
      optionId: decision.kind === "option" ? decision.optionId : undefined,
      answers: decision.kind === "answers" ? answersForRecord(ask.items ?? [], decision.picked) : undefined,
      ...verdicts,
    });
    this.parts.sessions.touch(session);
    this.emit("closed", session, prompt, decided.outcome);
  }

  private assertRepeat(session: Session, { permissionId, callKey }: Reply): void {
    const decided = this.decisions.get(`${session.id}/${permissionId}`);
    if (!decided) {
      throw new AcpmuxError(
        "permission.not_found",
        `${session.name} has no prompt ${permissionId}. \`acpmux pending\` lists them.`,
      );
    }
    if (callKey !== undefined && decided.callKey === callKey) return;
    if (decided.outcome === "denied" && decided.because) throw policyChanged(session.name, decided.because);
    throw new AcpmuxError(
      "permission.already_decided",
      `${session.name}'s prompt was already ${decided.outcome}. Nothing is left to do.`,
    );
  }
}
