import { grantFor, isGranted, mayAskFor } from "../../authority/network.js";
import { effectivePolicy } from "../../authority/order.js";
import type { Endpoint } from "../../protocol/hosts-and-ports.js";
import { readEndpoint } from "../../protocol/hosts-and-ports.js";
import { LIMITS } from "../../protocol/limits.js";
import type { RequestOption } from "../../protocol/rows.js";
import { within } from "../../system/clock.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Reactions } from "../events.js";
import type { Levels } from "../levels/levels.js";
import type { Uses } from "../services.js";
import type { OpenRequest, RequestRecord, Session } from "../session/session.js";
import type { Requests } from "./requests.js";

const OPTIONS: RequestOption[] = [
  { optionId: "team", name: "Allow it for this team", kind: "allow_always" },
  { optionId: "project", name: "Allow it for this project", kind: "allow_always" },
  { optionId: "reject", name: "No", kind: "reject_once" },
];

const TOPIC = "network ";

/** A sandbox's wish for a new host. One request stands for a whole team, however many connections wait on it. */
export class Network {
  /** The refusals that are in the transcript of each session's current turn. */
  private readonly recorded = new WeakMap<Session, Set<string>>();
  private readonly waiting = new WeakMap<OpenRequest, number>();

  constructor(
    private readonly services: Uses<"config" | "grants" | "sessions" | "settings">,
    private readonly parts: { levels: Levels; requests: Requests; sandboxes: Sandboxes },
  ) {}

  readonly reactions: Reactions = {
    request_closed: ({ session, request, outcome, optionId }) => {
      const { sessions, settings } = this.services;
      const grant = hostAskedFor(request.record);
      if (grant && outcome === "allowed") this.allow(session, grant, optionId === "project");
      if (grant && outcome === "denied" && effectivePolicy(session, settings.current) !== "deny-all")
        sessions.apply(session.root, { type: "host_denied", host: grant });
    },
    turn_ended: ({ session }) => this.recorded.delete(session),
    levels_changed: ({ sessions }) => this.withdrawGranted(sessions),
    grants_changed: () => this.withdrawGranted(this.services.sessions.all()),
  };

  /** Resolves with why the session may not connect, or with undefined once it may. */
  async reach(session: Session, endpoint: Required<Endpoint>, refused?: string): Promise<string | undefined> {
    const host = grantFor(endpoint);
    const why = refused ?? (await this.ask(session, endpoint));
    const recorded = this.recorded.get(session) ?? new Set();
    if (why && !recorded.has(host) && recorded.size < 5 * LIMITS.openHosts) {
      this.recorded.set(session, recorded.add(host));
      this.services.sessions.apply(session, { type: "noted", event: { kind: "network_refused", host, why } });
    }
    return why;
  }

  private async ask(session: Session, endpoint: Required<Endpoint>): Promise<string | undefined> {
    const { requests, sandboxes } = this.parts;
    const grant = grantFor(endpoint);
    const isAllowed = () => isGranted(endpoint, sandboxes.hostsOf(session));
    const isDenied = () =>
      session.root.record.deniedHosts?.includes(grant) ||
      effectivePolicy(session, this.services.settings.current) === "deny-all";
    if (isAllowed()) return undefined;
    if (!mayAskFor(endpoint.host) || !readEndpoint(grant)) return "a sandbox cannot ask for that address";
    const team = session.root.subtree();
    const earlier = team.find((member) => requests.onTopic(member, TOPIC + grant));
    const open = team.flatMap((member) => requests.allOf(member)).filter(({ ask }) => ask.kind === "network");
    if (!earlier && open.length >= LIMITS.openHosts)
      return `the user has ${LIMITS.openHosts} other hosts to decide on first`;
    if (!isDenied()) await this.awaitDecision(earlier ?? session, grant);
    if (isAllowed()) return undefined;
    return isDenied()
      ? "the user denied it"
      : "the user has been asked and has not decided yet. Go on without it, or try again later";
  }

  private async awaitDecision(asker: Session, grant: string): Promise<void> {
    const { requests } = this.parts;
    const note = "Whatever the team can read, it could then send there.";
    const decided = requests.permit(asker, {
      topic: TOPIC + grant,
      kind: "network",
      title: `Connect to ${grant}`,
      note,
      options: OPTIONS,
    });
    const request = requests.onTopic(asker, TOPIC + grant);
    const count = (step: number) => {
      if (!request) return;
      this.waiting.set(request, (this.waiting.get(request) ?? 0) + step);
      request.inBackground = !this.waiting.get(request);
      this.services.sessions.touch(asker);
    };
    count(1);
    await within(this.services.config.timeoutMs("networkSeconds"), decided);
    count(-1);
  }

  /** The request's options last, so only the person can have chosen one. */
  private allow(session: Session, grant: string, forProject: boolean): void {
    const { grants } = this.services;
    const { sandboxPaths } = session.record;
    if (forProject && sandboxPaths) return void grants.add(sandboxPaths.project, "hosts", [grant]);
    // For the sandboxes that a team without one of its own starts later.
    if (!session.root.level.sandbox) grants.add(session.root.id, "hosts", [grant]);
    this.parts.levels.grant({ kind: "person" }, session.root, { hosts: [grant], write: [] });
  }

  private withdrawGranted(sessions: Session[]): void {
    for (const session of sessions.filter(({ requests }) => requests.size > 0)) {
      const hosts = this.parts.sandboxes.hostsOf(session);
      this.parts.requests.withdraw(
        session,
        (record) => hosts.includes(hostAskedFor(record) ?? ""),
        "the host is granted now",
      );
    }
  }
}

function hostAskedFor({ own }: RequestRecord): string | undefined {
  return own?.kind === "network" ? own.topic.slice(TOPIC.length) : undefined;
}
