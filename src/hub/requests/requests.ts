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
import { assertNoLinkIn } from "../../machine/globs.js";
import { type KnownPaths, withPaths } from "../../machine/known-paths.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { DecisionOutcome, EventBody, EventOf } from "../../protocol/events.js";
import type { PendingRequest } from "../../protocol/rows.js";
import type { RpcId } from "../../protocol/rpc.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import { log } from "../../system/log.js";
import { machineOf } from "../agent/placement.js";
import type { Reactions } from "../events.js";
import type { Levels } from "../levels/levels.js";
import { maskDeep } from "../secrets.js";
import type { Uses } from "../services.js";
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
  /** The requests whose paths are still being looked at, by id. */
  private readonly unjudged = new Map<string, OpenRequest>();
  private readonly latest = new WeakMap<Session, Promise<void>>();

  constructor(
    private readonly services: Uses<
      "catalog" | "config" | "events" | "grants" | "home" | "machine" | "runners" | "sessions" | "settings" | "store"
    >,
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
    const { sessions } = this.services;
    this.rejudge(sessions.all());
    for (const request of this.unjudged.values()) void this.consider(sessions.get(request.record.sessionId), request);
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
    return this.allOf(session).find(({ record }) => record.own?.topic === topic);
  }

  /** The one way in for a decision. */
  async settle(actor: Caller, session: Session, reply: Reply): Promise<void> {
    const { machine } = this.services;
    if (reply.rules) await assertNoLinkIn(machine, reply.rules, session.record.cwd, session.environment);
    const request = session.requests.get(reply.permissionId);
    if (!request) return this.assertRepeat(session, reply);
    await withPaths(
      machineOf(this.services, session),
      (paths) => this.judge(paths, session, request.ask),
      (verdict) => this.decide(actor, session, reply, verdict),
    );
  }

  /** Checks everything and awaits nothing, so no level can change before the commit, and of two decisions the first wins. */
  private decide(actor: Caller, session: Session, reply: Reply, verdict: Verdict): void {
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
    const by = authorizeDecision({ ...attempt, answerability: ask.answerability, verdict }, settings);
    const { bySession: answeredBy, byRemote } = attribution(actor);
    const author = { by, byRemote, callKey: reply.callKey };
    const allows = choice.kind === "option" && choice.option.kind.startsWith("allow");
    const rules = rulesToRemember(reply, view, allows);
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
      for (const request of session.requests.values()) void this.consider(session, request);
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
        (record.unjudged ? this.unjudged : session.requests).set(record.permissionId, {
          record,
          ask,
          inBackground: ask.kind === "network",
        });
      }
    }
  }

  private receive(session: Session, requestId: RpcId, request: AgentRequest): void {
    this.services.config.refresh();
    const ask = readRequest(session.harnessFamily, request);
    if (ask) this.open(session, ask, { origin: { requestId, request } });
    else {
      const { agent } = session;
      this.inOrder(session, async () => agent?.refuseUnknown(requestId, request));
    }
  }

  /** A session's requests are dealt with in the order in which they came, however long the paths of one take. */
  private inOrder(session: Session, work: () => Promise<void>): void {
    const done = this.latest.get(session)?.then(work) ?? work();
    this.latest.set(session, done);
    void done.then(() => this.latest.get(session) === done && this.latest.delete(session));
  }

  private open(session: Session, ask: Ask, source: Pick<RequestRecord, "origin" | "own">): void {
    const answerable = isAnswerable(ask.answerability, this.services.settings.current);
    const permissionId = newId("p");
    const record: RequestRecord = {
      permissionId,
      sessionId: session.id,
      askedAt: clock.now(),
      answerable,
      ...source,
      unjudged: true,
    };
    const request = { record, ask };
    this.unjudged.set(permissionId, request);
    this.records.put(permissionId, record);
    if (session.record.turn?.cancelling && source.origin) this.withdrawAgents(session, "the turn was cancelled");
    else if (source.origin) this.inOrder(session, () => this.consider(session, request));
    else void this.consider(session, request);
  }

  /** A request is journaled together with the policy's verdict, so that no client takes it to be waiting in between. */
  private announce(session: Session, request: OpenRequest): void {
    const { sessions, settings } = this.services;
    const { record } = request;
    if (!this.unjudged.delete(record.permissionId)) return;
    record.unjudged = undefined;
    const { kind, sessionId: _id, sessionName: _name, ...shown } = requestView(session, request, settings.current);
    sessions.apply(session, { type: "noted", event: { kind: "permission_request", promptKind: kind, ...shown } });
    session.requests.set(record.permissionId, request);
    this.records.put(record.permissionId, record);
  }

  /** A session's open requests, with those that are still being judged. */
  allOf(session: Session): OpenRequest[] {
    const unjudged = [...this.unjudged.values()].filter(({ record }) => record.sessionId === session.id);
    return [...session.requests.values(), ...unjudged];
  }

  private judge(paths: KnownPaths, session: Session, ask: Ask): Verdict {
    // Trust and budgets are the daemon's own questions, not something that the session asks to do.
    if (ask.kind === "trust" || ask.kind === "budget") return { action: "ask" };
    return judge(session, requestToJudge(this.services, paths, session, ask), this.services.settings.current);
  }

  /** Puts a request before the policy and the rules. One whose paths cannot be looked at is left to the person. */
  private async consider(session: Session, request: OpenRequest): Promise<void> {
    const { ask } = request;
    const evaluate = (paths: KnownPaths) => {
      const verdict = this.judge(paths, session, ask);
      const suggests = verdict.action === "ask" && ask.kind === "permission" && !request.suggestedRules;
      return {
        verdict,
        suggested: suggests ? suggestRules(session, requestToJudge(this.services, paths, session, ask)) : [],
      };
    };
    await withPaths(machineOf(this.services, session), evaluate, ({ verdict, suggested }) =>
      this.follow(session, request, verdict, suggested),
    ).catch((error) => {
      log(`cannot judge a request of ${session.name}`, error);
      this.follow(session, request, { action: "ask" }, []);
    });
  }

  private follow(session: Session, request: OpenRequest, verdict: Verdict, suggested: string[]): void {
    const { permissionId, unjudged } = request.record;
    this.announce(session, request);
    if (!session.requests.has(permissionId)) return;
    const once = request.ask.options?.find((option) => option.kind === "allow_once" && !option.switchesTo);
    if (verdict.action === "ask") request.suggestedRules ??= suggested;
    else {
      const { by, because } = verdict;
      if (verdict.action === "deny") this.close(session, request, { kind: "deny" }, { outcome: "denied", by, because });
      else if (once)
        this.close(session, request, { kind: "option", optionId: once.optionId }, { outcome: "allowed", by, because });
    }
    if (unjudged && session.requests.has(permissionId))
      this.services.events.emit("request_opened", { session, request });
  }

  withdraw(session: Session, matches: (record: RequestRecord) => boolean, because: string): void {
    for (const request of this.allOf(session).filter(({ record }) => matches(record))) {
      this.announce(session, request);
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
