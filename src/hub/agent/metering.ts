import { isMetered } from "../../authority/budget.js";
import { lineage } from "../../authority/standing.js";
import type { Harness } from "../../config/catalog.js";
import type { ModelTraffic } from "../../harness/family.js";
import { newSecret } from "../../identity/tokens.js";
import type { Allowance, Line, OwnPrices, Report } from "../../meter/wire.js";
import { METER_PORT } from "../../sandbox/plan.js";
import { clock, type Timer, within } from "../../system/clock.js";
import { isListed } from "../../system/environment.js";
import type { EventQueue, Reactions } from "../events.js";
import type { Uses } from "../services.js";
import { configuredPrice } from "../session/prices.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";
import { MeterLink, type RunningMeter } from "./meter-link.js";

/** The account of the daily budget. Every other is a session's id. */
export const TODAY = "today";
/** A meter with no agent stays this long, so that a script's next `run` does not pay for a new one. */
const LINGER_MS = 2000;
/** A meter that still waits for a reply after this long keeps its count with the keeper, for the next daemon. */
const RETIRE_MS = 3000;
const NETWORK_VARIABLES = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  ...[
    "NODE_EXTRA_CA_CERTS",
    "NODE_TLS_REJECT_UNAUTHORIZED",
    "SSL_CERT_*",
    "CODEX_CA_CERTIFICATE",
    "CLAUDE_CODE_CLIENT_*",
  ],
];

const CLOSED_LINES_KEPT = 64;

/** How one agent is to reach its model. */
export interface MeterPlan {
  meter: RunningMeter;
  traffic: ModelTraffic;
  line: Line;
  /** The base URL of each route, as the agent sees it. */
  urls: Record<string, string>;
}

/** Sends agents' model requests through the meter, and turns its records into events. */
export class Metering {
  private readonly link: MeterLink;
  /** The agents that the meter has a line for. `traffic` is known only for those that this daemon launched. */
  private readonly lines = new Map<Session, { agentId: string; traffic?: ModelTraffic }>();
  /** The meter reports a reply that was cut off after its line has closed, by when its session may have been removed. */
  private lastClosed: Session[] = [];
  private linger: Timer | undefined;

  constructor(
    private readonly services: Uses<
      "config" | "events" | "home" | "keeper" | "machine" | "sessions" | "settings" | "store"
    >,
    private readonly agents: Agents,
    queue: Pick<EventQueue, "runAlone">,
  ) {
    this.link = new MeterLink(services, {
      report: (report) => queue.runAlone(() => this.take(report)),
      died: (why) => this.endAgents(why),
    });
  }

  readonly reactions: Reactions = {
    agent_gone: ({ session }) => this.close(session),
    launch_failed: () => this.lingerIfIdle(),
    config_changed: () => [...this.lines.keys()].map((session) => this.followModel(session)),
  };

  recover(): void {
    this.link.recover();
    for (const session of this.services.sessions.all()) {
      const { agent } = session.record;
      if (agent?.meter) this.lines.set(session, { agentId: agent.id });
    }
    if (!this.link.running) this.endAgents("it was gone when the daemon came back");
    this.lingerIfIdle();
  }

  wants(session: Session): boolean {
    const settings = this.services.settings.current;
    return isMetered(settings["sessions.meter"], {
      isSandboxed: session.level.sandbox !== undefined,
      hasStandIns: session.record.sandboxPaths?.withholds !== undefined,
      hasBudget:
        Boolean(settings["sessions.dailyBudget"]) || lineage<Session>(session).some(({ record }) => record.budget),
    });
  }

  /** Whether a budget has come since its agent was launched. An agent with jobs is left running, since they would end. */
  isLackedBy(session: Session): boolean {
    const { agent } = session.record;
    return Boolean(
      agent?.wantedMeter === false && session.jobs === 0 && session.harnessFamily.traffic && this.wants(session),
    );
  }

  /** Undefined for a session that is not to be metered, or whose sign-in cannot be. `env` is the person's. */
  async plan(
    session: Session,
    agentId: string,
    harness: Harness,
    env: Record<string, string>,
  ): Promise<MeterPlan | undefined> {
    const isConfined = session.level.sandbox !== undefined;
    const traffic =
      this.wants(session) &&
      (await this.services.machine.modelTraffic(harness, env, isConfined ? undefined : session.record.cwd));
    if (!traffic) return undefined;
    this.linger?.cancel();
    const meter = await this.link.start();
    const token = newSecret();
    const base = isConfined ? `http://localhost:${METER_PORT}` : `http://127.0.0.1:${meter.port}/${token}`;
    const line: Line = {
      ...{ agentId, sessionId: session.id, token, isConfined },
      routes: traffic.routes.map(({ name, upstream, keys, keyHeaders, signIn }) => ({
        ...{ name, upstream, keyHeaders },
        // An agent outside a sandbox can read its keys anyway, and sends them itself.
        keys: isConfined ? [...keys, ...(signIn ? [signIn.access] : [])] : [],
      })),
      accounts: [TODAY, ...lineage<Session>(session).map(({ id }) => id)],
      prices: this.pricesOf(session, traffic),
      network: Object.fromEntries(Object.entries(env).filter(([name]) => isListed(name, NETWORK_VARIABLES))),
    };
    return { meter, traffic, line, urls: Object.fromEntries(line.routes.map(({ name }) => [name, `${base}/${name}`])) };
  }

  /** A plan holds only for the meter that it was made with. */
  isCurrent(plan: MeterPlan | undefined): boolean {
    return !plan || plan.meter.id === this.link.running?.id;
  }

  /** In the same task as the agent's spawn. */
  open(session: Session, plan: MeterPlan | undefined): void {
    if (!plan) return void this.note(session, { metered: undefined });
    this.linger?.cancel();
    this.lines.set(session, { agentId: plan.line.agentId, traffic: plan.traffic });
    this.link.send({ type: "open", ...plan.line });
    this.followModel(session);
    this.services.events.emit("line_opened", { session });
  }

  /** Closes the session's line, unless that is its running agent's. */
  close(session: Session): void {
    const line = this.lines.get(session);
    if (!line || line.agentId === session.record.agent?.id) return;
    this.lines.delete(session);
    this.lastClosed = [session, ...this.lastClosed].slice(0, CLOSED_LINES_KEPT);
    this.link.send({ type: "close", agentId: line.agentId });
    this.lingerIfIdle();
  }

  /** A session's model decides its price, and whether the meter carries its requests at all. */
  followModel(session: Session): void {
    const { agentId, traffic } = this.lines.get(session) ?? {};
    if (!agentId || !traffic) return;
    this.link.send({ type: "prices", agentId, prices: this.pricesOf(session, traffic) });
    const isCarried = this.carries(session);
    if (!isCarried || !session.record.metered) this.note(session, { metered: isCarried ? "wire" : undefined });
  }

  /** Every account that has changed since the last call must be named. */
  allow(allowances: () => Record<string, Allowance | null>): void {
    const { running } = this.link;
    if (running) this.link.send({ type: "allow", seen: running.seen, allowances: allowances() });
  }

  /** For a daemon that is leaving. The keeper stays until a daemon has heard of the meter's exit. */
  async leave(): Promise<void> {
    this.retireIfIdle();
    await within(RETIRE_MS, this.link.retired());
  }

  private retireIfIdle(): void {
    if (this.lines.size === 0) this.link.retire();
  }

  private carries(session: Session): boolean {
    const { model, reported } = session.record;
    return this.lines.get(session)?.traffic?.carries?.(model ?? reported?.model ?? null) ?? true;
  }

  private pricesOf(session: Session, traffic: ModelTraffic): OwnPrices {
    const config = this.services.config.current;
    const prefix = `${session.record.harness}/`;
    const all = [...config.prices];
    const ofHarness = all
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, price]) => [key.slice(prefix.length), price]);
    const otherwise = configuredPrice(config, session);
    return { byModel: { ...(!otherwise && traffic.prices), ...Object.fromEntries([...all, ...ofHarness]) }, otherwise };
  }

  private take(report: Exclude<Report, { type: "listening" }>): void {
    const { events, sessions } = this.services;
    const removed = () =>
      report.type === "spent" ? this.lastClosed.find(({ id }) => id === report.sessionId) : undefined;
    const session = sessions.withId(report.sessionId) ?? removed();
    if (!session) return;
    if (report.type === "spent") events.emit("request_counted", { session, spending: report });
    else if (report.type === "held") events.emit("request_held", { session });
    else if (report.type === "quota") {
      const limits = report.windows.length > 0 ? report.windows : session.record.limits;
      this.note(session, { limits, refusedUntil: report.refusedUntil });
      if (report.refusedUntil) events.emit("request_refused", { session });
    } else if (report.agentId === session.record.agent?.id) {
      sessions.apply(session, { type: "meter_used" });
      if (this.carries(session)) this.note(session, { metered: "wire" });
    }
  }

  private note(session: Session, totals: Pick<Session["record"], "metered" | "limits" | "refusedUntil">): void {
    this.services.sessions.apply(session, { type: "metered", totals });
  }

  /** Their base URLs lead nowhere now. Each one's next prompt starts it with a new meter. */
  private endAgents(why: string): void {
    for (const session of [...this.lines.keys()])
      void this.agents.end(session, { why: `the meter has ended (${why})`, outcome: "failed" });
  }

  private lingerIfIdle(): void {
    this.linger?.cancel();
    if (this.link.running && this.lines.size === 0) this.linger = clock.after(LINGER_MS, () => this.retireIfIdle());
  }
}
