import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

/** The real meter, with the test in the daemon's place. */
export class MeterProcess extends EventEmitter {
  folder = mkdtempSync(join(tmpdir(), "amx-meter-"));
  reports = [];
  stderr = "";
  private lines = 0;
  private child = spawn(
    process.execPath,
    [resolve(import.meta.dirname, "../../dist/meter.js"), join(this.folder, "meter.sock")],
    { env: {} },
  );

  constructor() {
    super();
    this.child.stderr.on("data", (bytes) => (this.stderr += bytes));
    createInterface(this.child.stdout).on("line", (line) => {
      this.reports.push(JSON.parse(line));
      this.emit("report");
    });
  }

  order(order) {
    this.child.stdin.write(`${JSON.stringify(order)}\n`);
  }

  /** Resolves with the first report that has these fields. */
  async report(fields) {
    const find = () => this.reports.find((each) => Object.keys(fields).every((name) => each[name] === fields[name]));
    while (!find()) await once(this, "report");
    return find();
  }

  /** Opens a line to that base URL. */
  async open(upstream, fields = {}) {
    const line = await this.line(upstream, fields);
    await this.catchUp();
    const told = async (type) => {
      await this.catchUp();
      return this.reports.filter((each) => each.agentId === line.agentId && each.type === type);
    };
    return { ...line, told, spent: () => this.report({ type: "spent", agentId: line.agentId }) };
  }

  /** Resolves once the meter has obeyed every order so far, and the test has every report so far. */
  async catchUp() {
    this.order({ type: "allow", seen: 0, allowances: { empty: { tokens: 0 } } });
    const { url, agentId } = await this.line(`http://127.0.0.1:${await this.port()}`, { accounts: ["empty"] });
    // The meter turns a request away until it has read the order. From then on it holds one, and says so.
    const held = this.report({ type: "held", agentId });
    for (let isHeld = false; !isHeld; ) {
      const knock = request(url, { agent: false }).on("error", () => {});
      const turnedAway = new Promise((resolve) => knock.on("response", () => resolve(false)).end());
      isHeld = Boolean(await Promise.race([held, turnedAway]));
      knock.destroy();
    }
  }

  async stop() {
    this.order({ type: "retire" });
    await once(this.child, "close");
    rmSync(this.folder, { recursive: true });
  }

  private async port() {
    return (await this.report({ type: "listening" })).port;
  }

  private async line(upstream, fields) {
    const agentId = `agent-${++this.lines}`;
    this.order({
      ...{ type: "open", agentId, sessionId: agentId, token: agentId, isConfined: false },
      ...{ routes: [{ name: "model", upstream, keys: [] }], accounts: [agentId], prices: { byModel: {} }, network: {} },
      ...fields,
    });
    return { agentId, url: `http://127.0.0.1:${await this.port()}/${agentId}/model` };
  }
}

/** Posts with no decoding and no retry. Resolves with all that came, even of a reply that was cut off. */
export async function post(url, { body = "{}", headers = {} } = {}) {
  const [reply] = await once(request(url, { method: "POST", headers }).end(body), "response");
  const pieces = [];
  reply.on("data", (bytes) => pieces.push(bytes)).on("error", () => {});
  await new Promise((resolve) => reply.on("close", resolve));
  return { status: reply.statusCode, headers: reply.headers, isWhole: reply.complete, bytes: Buffer.concat(pieces) };
}
