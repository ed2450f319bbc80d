import { EventEmitter, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { clock, within } from "../system/clock.js";
import { Exchange, type Tally } from "./exchange.js";
import { Ledger } from "./ledger.js";
import { kindOfRoute } from "./model-routes.js";
import { isSameQuota } from "./quota.js";
import { refuse } from "./refusal.js";
import { spendingOf } from "./spending.js";
import { TOKEN_HEADER } from "./token-header.js";
import type { Line, LineReport, Order, Quota, Report, Spending } from "./wire.js";

/** How long a request waits at a used-up budget. The daemon pauses the turn meanwhile, so that it sees no error. */
const HOLD_MS = 3000;

/** Counts what each agent's requests use, and lets none through past a budget. */
export class Meter {
  private readonly byToken = new Map<string, Line>();
  private readonly used = new WeakSet<Line>();
  private readonly quotas = new WeakMap<Line, Quota>();
  private readonly ledger = new Ledger();
  private readonly changes = new EventEmitter<{ allowed: [] }>().setMaxListeners(0);
  private readonly exchanges = new Set<Promise<void>>();

  constructor(private readonly report: (report: Report) => void) {}

  obey(order: Exclude<Order, { type: "retire" }>): void {
    if (order.type === "open") return void this.byToken.set(order.token, order);
    if (order.type === "allow") {
      this.ledger.allow(order.seen, order.allowances);
      return void this.changes.emit("allowed");
    }
    const line = [...this.byToken.values()].find(({ agentId }) => agentId === order.agentId);
    if (line && order.type === "prices") line.prices = order.prices;
    if (line && order.type === "close") this.byToken.delete(line.token);
  }

  /** Resolves once every reply so far has been counted. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.exchanges);
  }

  /** `gatewayToken` is what a sandbox's gateway has said of the connection. Any other agent's token begins its path. */
  async serve(incoming: IncomingMessage, response: ServerResponse, gatewayToken?: string): Promise<void> {
    const given = gatewayToken ?? incoming.headers[TOKEN_HEADER];
    delete incoming.headers[TOKEN_HEADER];
    const address = given === undefined ? incoming.url : `/${given}${incoming.url}`;
    const [, token = "", name, path = "", query = ""] = /^\/([^/]+)\/([^/?]+)([^?]*)(.*)$/.exec(address ?? "") ?? [];
    const line = this.byToken.get(token);
    const route = line?.routes.find((each) => each.name === name);
    if (!line || !route || line.isConfined !== (gatewayToken !== undefined))
      return refuse(response, 404, "acpmux's meter knows no such agent or provider.");
    // Codex tries a WebSocket first, and goes on without one on this status.
    if (incoming.headers.upgrade?.toLowerCase() === "websocket")
      return refuse(response, 426, "acpmux's meter takes no WebSocket.");
    const kind = kindOfRoute(incoming.method ?? "", path);
    if (line.isConfined && kind === "other")
      return refuse(
        response,
        403,
        "A sandbox reaches only the provider's models, and this route is not one of theirs.",
      );
    if (!(await this.mayPass(line, response)))
      return refuse(response, 402, "The acpmux budget is used up. Only the user can raise it.");
    if (kind === "generates" && !this.used.has(line)) {
      this.used.add(line);
      this.tell(line, { type: "used" });
    }
    const named = /\/models\/([^/:]+):/.exec(path)?.[1] ?? "";
    const tally: Tally = {
      quota: (quota) => this.noteQuota(line, quota),
      bill: (bill) => this.count(line, spendingOf(bill, named, line.prices)),
    };
    const destination = { route, target: path + query, network: line.network };
    const exchange = new Exchange(incoming, response, destination, kind === "generates" ? tally : undefined).run();
    this.exchanges.add(exchange);
    await exchange.finally(() => this.exchanges.delete(exchange));
  }

  private async mayPass(line: Line, response: ServerResponse): Promise<boolean> {
    const isUsedUp = () => this.ledger.isUsedUp(line.accounts, clock.now());
    if (!isUsedUp()) return true;
    this.tell(line, { type: "held" });
    const until = clock.now() + HOLD_MS;
    while (isUsedUp() && clock.now() < until) await within(until - clock.now(), once(this.changes, "allowed"));
    return !isUsedUp() && !response.req.socket.destroyed && this.byToken.has(line.token);
  }

  private count(line: Line, spending: Spending): void {
    const { usd, tokens } = spending;
    const number = this.ledger.add({ accounts: line.accounts, usd, tokens: tokens.input + tokens.output });
    this.tell(line, { type: "spent", number, ...spending });
  }

  /** A line's first quota is told even if it is empty, since it ends a refusal that the session's last agent met. */
  private noteQuota(line: Line, quota: Quota): void {
    const last = this.quotas.get(line);
    const next = { ...quota, windows: quota.windows.length > 0 ? quota.windows : (last?.windows ?? []) };
    if (last && isSameQuota(last, next)) return;
    this.quotas.set(line, next);
    this.tell(line, { type: "quota", ...next });
  }

  private tell({ agentId, sessionId }: Line, report: LineReport): void {
    this.report({ ...report, agentId, sessionId });
  }
}
