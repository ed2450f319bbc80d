import { randomUUID } from "node:crypto";
import { explainLevel } from "../../authority/causes.js";
import { mayWake, originOf } from "../../authority/life-cycle.js";
import { type Withheld, withheldFrom } from "../../authority/sandbox.js";
import type { Level } from "../../authority/standing.js";
import { needsTrust } from "../../authority/start.js";
import { hashSecret } from "../../identity/tokens.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { inheritable } from "../../system/environment.js";
import type { Capacity } from "../agent/capacity.js";
import { IN_PLACE_WARNING } from "../agent/in-place.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import { moveInto } from "../checkouts/making.js";
import type { Setups } from "../checkouts/setups.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import type { Fallbacks } from "../turns/fallbacks.js";
import type { Turns } from "../turns/turns.js";
import { judgeStart, vetStart } from "./judge-start.js";
import type { Draft } from "./start-draft.js";
import { draftStart, type StartRequest } from "./start-draft.js";
import { fallbackAtStart } from "./start-fallback.js";
import { poolFor } from "./start-pool.js";
import { planOf } from "./start-ticket.js";
import type { Stops } from "./stops.js";
import { untrusted } from "./trust-gate.js";
import type { Workplace } from "./workplace.js";
import { makeWorkplace } from "./workplace.js";

export interface StartsParts {
  capacity: Capacity;
  fallbacks: Fallbacks;
  requests: Requests;
  stops: Stops;
  turns: Turns;
  sandboxes: Sandboxes;
  setups: Setups;
}

const DAEMON: Caller = { kind: "local" };

/** One caller's idempotency key never finds another's session. */
export function scopedKey(actor: Caller, key: string): string {
  const own = (actor.kind === "session" && actor.session.id) || (actor.kind === "remote" && actor.device.id);
  return hashSecret(`${own || (actor.kind === "unproven" ? actor.kind : "user")} ${key}`);
}

function hasNoAgentYet(session: Session): boolean {
  const { backlog, ticket, after } = session.record;
  return Boolean(backlog || ticket || after);
}

/** The one path by which any session comes to be. */
export class Starts {
  private readonly underWay = new Map<string, Promise<Session>>();

  constructor(
    private readonly services: Uses<
      | "catalog"
      | "config"
      | "grants"
      | "holds"
      | "home"
      | "machine"
      | "sessions"
      | "settings"
      | "store"
      | "trust"
      | "worktrees"
    >,
    private readonly parts: StartsParts,
  ) {}

  /** A start that the last daemon did not finish goes on if it has a prompt to run. Nobody knows of any other. */
  recover(): void {
    for (const session of this.services.sessions.all()) {
      const { needsParentCheck, queue, lastTurn } = session.record;
      const isKept =
        queue.length > 0 ||
        lastTurn ||
        session.stoppedBy ||
        session.blocker("trust") ||
        session.blocker("shell") ||
        hasNoAgentYet(session);
      if (needsParentCheck && !isKept) void this.parts.stops.remove(DAEMON, session);
    }
  }

  async start(actor: Caller, request: StartRequest): Promise<Session> {
    if (request.idempotencyKey === undefined) return this.bringUp(await this.create(actor, request), request);
    const key = scopedKey(actor, request.idempotencyKey);
    let started = this.underWay.get(key);
    if (!started) {
      const created = Promise.resolve(this.services.sessions.withStartKey(key) ?? this.create(actor, request, key));
      started = created.then((session) => this.bringUp(session, request)).finally(() => this.underWay.delete(key));
      this.underWay.set(key, started);
    }
    return started;
  }

  private async bringUp(session: Session, { untilUp, prompt }: StartRequest): Promise<Session> {
    const { capacity, stops } = this.parts;
    if (!session.record.needsParentCheck || session.record.lastTurn || session.blocker("shell")) return session;
    if (hasNoAgentYet(session)) return session;
    try {
      if (untilUp) await this.services.sessions.until(() => !session.blocker("trust") || session.requests.size === 0);
      if (untilUp && session.blocker("trust")) throw untrusted(session);
      // With a prompt it launches when it is admitted, which may be much later.
      const launchesNow = prompt === undefined || session.agentState.phase === "launching";
      if (launchesNow && !session.blocker("trust")) await capacity.launched(session);
      return session;
    } catch (error) {
      await stops.remove(DAEMON, session);
      throw error;
    }
  }

  private withheldIn({ harness, starter }: Draft, on: string[] | undefined): Withheld | undefined {
    // No secret leaves this machine.
    if (on) return "sign-in";
    if (this.services.settings.current["sessions.meter"] === "off") return undefined;
    const paths = starter?.record.sandboxPaths;
    return withheldFrom(harness.family.name, paths && { family: starter.family, withholds: paths.withholds });
  }

  /** The start is judged before anything is made, and again after, as anything may have changed while git ran. */
  private async prepare(
    actor: Caller,
    request: StartRequest,
    draft: Draft,
    id: string,
  ): Promise<Workplace & { level: Level; leftOut: string[]; on?: string[] }> {
    const planned = await vetStart(this.services, actor, request, draft);
    const { sandbox } = planned;
    const on = sandbox && (await poolFor(this.services, actor, request, draft, sandbox));
    const workplace = await makeWorkplace(
      this.services,
      draft,
      `${request.name ?? draft.harness.name}-${id.slice(0, 6)}`,
      sandbox !== undefined,
    );
    if (workplace.sandboxPaths)
      workplace.sandboxPaths = { ...workplace.sandboxPaths, withholds: this.withheldIn(draft, on) };
    const { made, sandboxPaths } = workplace;
    const { sandboxes } = this.services.machine;
    try {
      const leftOut =
        sandboxPaths &&
        sandbox &&
        !workplace.planned &&
        (await sandboxes.create({
          ...{
            id,
            teamId: draft.starter?.root.id ?? id,
            paths: sandboxPaths,
            write: sandbox.write,
            on,
            harness: draft.harness,
          },
          hosts: this.parts.sandboxes.hostsOf({ level: planned, record: { sandboxPaths } }),
          outerEnv: inheritable(draft.env),
        }));
      const level = judgeStart(this.services, actor, request, draft);
      if (Boolean(level.sandbox) === Boolean(sandbox)) return { ...workplace, level, on, leftOut: leftOut || [] };
      throw new AcpmuxError(
        "start.starter_changing",
        "sessions.sandbox changed while the session started. Start it again.",
      );
    } catch (error) {
      if (made) await this.services.worktrees.remove(made.worktree, draft.env, { force: true });
      if (sandboxPaths) await sandboxes.remove(id);
      throw error;
    }
  }

  private async create(actor: Caller, request: StartRequest, startKey?: string): Promise<Session> {
    const { holds, sessions, settings, store, trust } = this.services;
    const { requests, setups, turns } = this.parts;
    const draft = await draftStart(this.services, actor, request);
    const { starter, source, harness, folder } = draft;
    const fallback = fallbackAtStart(this.services, request, draft);
    const like = (source ?? starter)?.record;
    const { reviewTask } = request;
    const review = reviewTask ? undefined : (draft.work.review ?? like?.review);
    if (draft.work.review) this.services.catalog.resolve(draft.work.review.split("/", 1)[0] ?? "", draft.env);
    const id = request.entry?.id ?? randomUUID();
    // A name that is wrong is refused before anything is made.
    planOf(this.services, request, draft);
    const { level, cwd, made, planned, sandboxPaths, on, leftOut } = await this.prepare(actor, request, draft, id);
    // A sandbox keeps its harness's conversations in a home of its own, which no other reads.
    const forkable =
      !sandboxPaths &&
      source?.record.conversation?.prompted &&
      source.record.cwd === cwd &&
      source.record.harness === harness.name;
    const plan = planOf(this.services, request, draft);
    const session = sessions.create({
      id,
      name: request.name ?? sessions.freeName(request.preset ?? harness.name),
      title: draft.work.title?.replace(/\s+/g, " "),
      harness: harness.name,
      family: harness.family.name,
      model: draft.model,
      effort: draft.work.effort,
      retry: draft.work.retry ?? (starter !== null || fallback !== undefined || undefined),
      fallback: fallback && {
        harness: fallback.harness.name,
        model: fallback.model,
        withholds: sandboxPaths && this.withheldIn({ ...draft, ...fallback }, on),
      },
      hasOwnLimit: like?.harness === harness.name && like.model === draft.model ? like.hasOwnLimit : undefined,
      cwd,
      sandboxPaths,
      on,
      parent: starter?.id ?? null,
      level,
      outsideParent: draft.outsideParent || undefined,
      placeInParent: draft.placeInParent,
      ...originOf(actor, starter),
      personStarted: request.personStarted,
      ...{ review, reviewTask, worktree: planned, ...plan.fields },
      needsParentCheck: { starterLevel: holds.stamp(starter) },
      blockers: [
        ...plan.blockers,
        ...(planned ? [{ reason: "checkout", needsHome: sandboxPaths !== undefined } as const] : []),
        ...(needsTrust(actor, draft.outsideCaller, trust.covers(folder)) ? [{ reason: "trust" } as const] : []),
        ...(request.shellOf ? [{ reason: "shell", pid: request.shellOf } as const] : []),
      ],
      conversation: request.adopts ? { id: request.adopts, prompted: true } : undefined,
      forkOf: source && { conversationId: forkable ? (source.record.conversation?.id ?? null) : null },
      // A harness's fork goes on from its source's running totals.
      ...(forkable && {
        reportedCost: source.record.reportedCost,
        reportedTokens: source.record.reportedTokens,
        reportedParts: source.record.reportedParts,
      }),
      wake: (request.wake && mayWake(actor, starter, settings.current)) || undefined,
      startKey,
    });
    if (actor.kind !== "session" && actor.kind !== "unproven")
      sessions.setLive(session, { launchFields: request.launchFields ?? {} });
    if (request.adopts) sessions.setLive(session, { replay: [] });
    if (source) store.journal.copyConversation(source.record.journalId, session.record.journalId);
    const who = reviewTask ? ({ by: "daemon" } as const) : attribution(actor);
    const why = explainLevel(session, settings.current);
    sessions.apply(session, { type: "level_set", level, kind: "started", why, who });
    if (draft.work.budget) sessions.apply(session, { type: "budget_set", budget: draft.work.budget, who });
    // A team hears it once, and not again for each worker on the same harness.
    if (leftOut.length > 0 && !(starter?.level.sandbox && starter.record.harness === harness.name))
      sessions.apply(session, {
        type: "noted",
        event: { kind: "warning", text: `Left out of the sandbox: ${leftOut.join("; ")}.` },
      });
    if (sandboxPaths?.inPlace && !draft.outerSandbox)
      sessions.apply(session, { type: "noted", event: { kind: "warning", text: IN_PLACE_WARNING } });
    this.parts.fallbacks.vet(session);
    if (made) moveInto(this.services, session, made);
    if (session.blocker("trust")) requests.askForTrust(session);
    setups.consider(session);
    if (request.prompt !== undefined)
      turns.submit(reviewTask ? { kind: "daemon" } : actor, session, request.prompt, {
        promptId: request.promptId,
        author: request.author,
      });
    return session;
  }
}
