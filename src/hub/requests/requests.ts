import { checkAnswers } from "../../authority/answers.js";
import { authorizeDecision, isAnswerable, policyChanged } from "../../authority/decide.js";
import type { Verdict } from "../../authority/judge.js";
import { judge } from "../../authority/judge.js";
import { assertMayDrive } from "../../authority/remote.js";
import { assertFullAccessAllowed } from "../../authority/start.js";
import { suggestRules } from "../../authority/suggest.js";
import type { Ask, Decision } from "../../harness/ask.js";
import { readRequest } from "../../harness/families.js";
import type { AgentRequest } from "../../harness/family.js";
import { newId } from "../../identity/tokens.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { DecisionOutcome, EventBody, EventOf } from "../../protocol/events.js";
import type { PendingRequest } from "../../protocol/rows.js";
import type { RpcId } from "../../protocol/rpc.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import { assertNoLinkIn } from "../../workspace/globs.js";
import type { Reactions } from "../events.js";
import type { Levels } from "../levels/levels.js";
import { maskDeep } from "../secrets.js";
import type { Services } from "../services.js";
import type { OwnRequest } from "../session/session.js";
import { attribution, type Caller, type OpenRequest, type RequestRecord, type Session } from "../session/session.js";
import { answersForRecord, choiceOf, itemsToAnswer, type Reply, rulesToRemember } from "./reply.js";
import { requestToJudge } from "./request-to-judge.js";
import { ownAsk, requestView, trustCard } from "./request-view.js";

type Decided = Pick<
  EventOf<"permission_decision">,
  "outcome" | "by" | "byRemote" | "answeredBy" | "because" | "message" | "remembered"
> & {
  callKey?: string;
};

/** Everything that an agent waits on, from the moment that it asks until someone who may decide does. */
export class Requests {
  private readonly records: Table<RequestRecord>;
  private readonly decisions: Table<Decided>;

  constructor(
    private readonly services: Services,
    private readonly levels: Levels,
  ) {
    const { store } = services;
    this.records = store.table("prompts");
    this.decisions = store.table("decisions");
    this.restore();
  }

  readonly reactions: Reactions = {
    agent_asked: ({ session, id, request }) => this.receive(session, id, request),
    agent_withdrew: ({ session, id }) =>
      this.withdraw(session, ({ origin }) => origin?.requestId === id, "it no longer asks"),
    agent_gone: ({ session, ending }) => this.withdrawAgents(session, ending.why),
    settings_changed: () => this.rejudge(this.services.sessions.all()),
    grants_changed: () => this.rejudge(this.services.sessions.all()),
    levels_changed: ({ sessions }) => this.rejudge(sessions),
  };

  recover(): void {
    this.rejudge(this.services.sessions.all());
  }

  /** Oldest first. */
  pending(sessions: Iterable<Session>): PendingRequest[] {
    return [...sessions]
      .flatMap((session) =>
        [...session.requests.values()].map((request) => requestView(session, request, this.services.settings.current)),
      )
      .sort((first, second) => first.askedAt - second.askedAt);
  }

  askForTrust(session: Session): void {
    if (session.requests.size === 0) this.open(session, trustCard(session), {});
  }

  /** Resolves when the policy or the person has decided. A request on that topic that is open already is joined. */
  async permit(session: Session, own: OwnRequest): Promise<DecisionOutcome> {
    const closing = this.services.events.next(
      `the request on ${own.topic}`,
      "request_closed",
      (closed) => closed.session === session && closed.request.record.own?.topic === own.topic,
    );
    if (!this.onTopic(session, own.topic)) this.open(session, ownAsk(own), { own });
    return (await closing).outcome;
  }

  onTopic(session: Session, topic: string): OpenRequest | undefined {
    return [...session.requests.values()].find(({ record }) => record.own?.topic === topic);
  }

  /**
   * The one way in for a decision. It checks everything itself and awaits nothing, so no level or setting can change
   * between the check and the commit, and of two decisions the first wins.
   */
  settle(actor: Caller, session: Session, reply: Reply): void {
    const settings = this.services.settings.current;
    const request = session.requests.get(reply.permissionId);
    if (!request) return void this.assertRepeat(session, reply);
    const { ask } = request;
    const view = requestView(session, request, settings);
    const choice = choiceOf(actor, reply, view);
    const attempt = {
      actor,
      asker: session,
      request: view,
      choice,
      claimsAuthor: reply.claimsAuthor ?? false,
      remembers: reply.remember !== undefined,
    };
    const by = authorizeDecision(
      { ...attempt, answerability: ask.answerability, verdict: this.judge(session, ask) },
      settings,
    );
    const { bySession: answeredBy, byRemote } = attribution(actor);
    const author = { by, byRemote, callKey: reply.callKey };
    const allows = choice.kind === "option" && choice.option.kind.startsWith("allow");
    const rules = rulesToRemember(reply, view, allows);
    assertNoLinkIn(rules, session.record.cwd, session.environment);
    const message = allows || choice.kind === "answers" ? undefined : reply.message?.trim() || undefined;
    if (message) assertMayDrive(actor, session, settings);
    if (message && request.record.origin && !ask.takesReason)
      this.services.events.emit("denial_explained", {
        actor,
        session,
        text: `The user denied "${(ask.command ?? ask.title).slice(0, 200)}", and says: ${message}`,
      });
    if (choice.kind === "deny")
      this.close(session, request, { ...choice, message }, { outcome: "denied", message, ...author });
    else if (choice.kind === "answers") {
      const items = itemsToAnswer(view);
      const picked = checkAnswers(items, maskDeep(items), reply.answers ?? {});
      this.close(session, request, { kind: "answers", picked }, { outcome: "answered", answeredBy, ...author });
    } else {
      const { optionId, switchesTo, lifts } = choice.option;
      if (switchesTo && lifts) assertFullAccessAllowed(session.modes, switchesTo, settings);
      const remembered = reply.remember && rules.length > 0 ? { scope: reply.remember, rules } : undefined;
      this.close(
        session,
        request,
        { kind: "option", optionId },
        { outcome: allows ? "allowed" : "denied", message, remembered, ...author },
      );
      if (remembered) this.remember(actor, session, remembered);
      // An approved plan ends planning, whether or not the option names the mode that follows.
      const mode = switchesTo ?? (allows && ask.kind === "plan" ? session.level.mode : null);
      if (mode) this.levels.switchMode(session, mode, { by, byRemote }, reply.liftAncestors && by === "person");
    }
  }

  private remember(
    actor: Caller,
    session: Session,
    { scope, rules }: { scope: "team" | "project"; rules: string[] },
  ): void {
    this.services.grants.add(scope === "project" ? session.project : session.root.id, "rules", rules);
    if (scope === "team") this.levels.approveInTree(actor, session.root, rules);
  }

  /** The agent's own requests. */
  withdrawAgents(session: Session, because: string): void {
    this.withdraw(session, ({ origin }) => origin !== undefined, because);
  }

  withdrawAll(session: Session, because: string): void {
    this.withdraw(session, () => true, because);
  }

  forget(session: Session): void {
    this.decisions.deleteUnder(session.id);
  }

  /** Lets the policy decide what it now can. */
  private rejudge(sessions: Session[]): void {
    for (const session of sessions)
      for (const request of session.requests.values()) this.decideByPolicy(session, request);
  }

  private restore(): void {
    for (const record of this.records.load().sort((first, second) => first.askedAt - second.askedAt)) {
      const session = this.services.sessions.withId(record.sessionId);
      const { origin, own } = record;
      const ask =
        session &&
        (origin ? readRequest(session.harnessFamily, origin.request) : own ? ownAsk(own) : trustCard(session));
      if (!session || !ask) this.records.delete(record.permissionId);
      else {
        record.answerable &&= ask.answerability !== "never";
        session.requests.set(record.permissionId, { record, ask, inBackground: ask.kind === "network" });
      }
    }
  }

  private receive(session: Session, requestId: RpcId, request: AgentRequest): void {
    this.services.config.refresh();
    const ask = readRequest(session.harnessFamily, request);
    if (ask) this.open(session, ask, { origin: { requestId, request } });
    else session.agent?.refuseUnknown(requestId, request);
  }

  private open(session: Session, ask: Ask, source: Pick<RequestRecord, "origin" | "own">): void {
    const { sessions, settings, events } = this.services;
    const answerable = isAnswerable(ask.answerability, settings.current);
    const record = { permissionId: newId("p"), sessionId: session.id, askedAt: clock.now(), answerable, ...source };
    const request = { record, ask };
    const { kind, sessionId: _id, sessionName: _name, ...shown } = requestView(session, request, settings.current);
    sessions.apply(session, { type: "noted", event: { kind: "permission_request", promptKind: kind, ...shown } });
    session.requests.set(record.permissionId, request);
    this.records.put(record.permissionId, record);
    if (session.record.turn?.cancelling && source.origin) this.withdrawAgents(session, "the turn was cancelled");
    else if (!this.decideByPolicy(session, request)) events.emit("request_opened", { session, request });
  }

  private judge(session: Session, ask: Ask): Verdict {
    // These are the daemon's own questions, not something that the session asks to do.
    if (ask.kind === "trust" || ask.kind === "budget") return { action: "ask" };
    return judge(session, requestToJudge(this.services, session, ask), this.services.settings.current);
  }

  private decideByPolicy(session: Session, request: OpenRequest): boolean {
    const verdict = this.judge(session, request.ask);
    if (verdict.action === "ask") {
      request.suggestedRules ??=
        request.ask.kind === "permission"
          ? suggestRules(session, requestToJudge(this.services, session, request.ask))
          : [];
      return false;
    }
    const { by, because } = verdict;
    const once = request.ask.options?.find((option) => option.kind === "allow_once" && !option.switchesTo);
    if (verdict.action === "deny") this.close(session, request, { kind: "deny" }, { outcome: "denied", by, because });
    else if (once)
      this.close(session, request, { kind: "option", optionId: once.optionId }, { outcome: "allowed", by, because });
    return !session.requests.has(request.record.permissionId);
  }

  withdraw(session: Session, matches: (record: RequestRecord) => boolean, because: string): void {
    for (const request of session.requests.values()) {
      if (matches(request.record))
        this.close(session, request, { kind: "cancel" }, { outcome: "cancelled", by: "daemon", because });
    }
  }

  private close(session: Session, request: OpenRequest, decision: Decision, decided: Decided): void {
    const { record, ask } = request;
    const { permissionId, origin } = record;
    // First, because it may still refuse a value.
    const result = ask.reply(decision);
    session.requests.delete(permissionId);
    this.records.delete(permissionId);
    this.decisions.put(`${session.id}/${permissionId}`, decided);
    if (origin) session.agent?.respond(origin.requestId, result);
    const { callKey: _key, ...verdicts } = decided;
    const event: EventBody = {
      kind: "permission_decision",
      permissionId,
      promptKind: ask.kind,
      title: ask.command ?? ask.title,
      optionId: decision.kind === "option" ? decision.optionId : undefined,
      answers: decision.kind === "answers" ? answersForRecord(ask.items ?? [], decision.picked) : undefined,
      ...verdicts,
    };
    this.services.sessions.apply(session, { type: "noted", event });
    this.services.events.emit("request_closed", {
      session,
      request,
      outcome: decided.outcome,
      optionId: event.optionId,
    });
  }

  /** Passes only for a repeat of the very call that decided the request. */
  private assertRepeat(session: Session, { permissionId, callKey }: Reply): void {
    const decided = this.decisions.get(`${session.id}/${permissionId}`);
    if (!decided) {
      throw new AcpmuxError(
        "permission.not_found",
        `${session.name} has no request ${permissionId}. \`acpmux pending\` lists them.`,
      );
    }
    if (callKey !== undefined && decided.callKey === callKey) return;
    if (decided.outcome === "denied" && decided.because) throw policyChanged(session.name, decided.because);
    throw new AcpmuxError(
      "permission.already_decided",
      `${session.name}'s request was already ${decided.outcome}. Nothing is left to do.`,
    );
  }
}
