/**
 * The process that runs one sandbox and is its only way out: to the network, and to the daemon. It is the keeper's
 * child, so a restart of the daemon cuts no connection.
 */

import { rmSync, watch } from "node:fs";
import type { Socket } from "node:net";
import { connect, createServer } from "node:net";
import { dirname } from "node:path";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../client/client.js";
import { socketDial } from "../client/connect.js";
import { reachDaemon } from "../client/reach.js";
import { readEndpoint } from "../protocol/hosts-and-ports.js";
import { dig } from "../protocol/json.js";
import { JOB_LOST, type JobOrders } from "../runner/job.js";
import type { GatewayOrders } from "../sandbox/gateway-orders.js";
import { ORDERS_VARIABLE } from "../sandbox/gateway-orders.js";
import { INNER_SOCKET, METER_PORT, PROXY_PORT } from "../sandbox/plan.js";
import { resolveHome } from "../system/home.js";
import { log } from "../system/log.js";
import { listenPrivately, splice } from "../system/sockets.js";
import { FarInside } from "./far-inside.js";
import { Inside, type Listener } from "./inside.js";
import { proxyFor } from "./proxy.js";
import { connectEnds, Routes } from "./routes.js";
import { keepSignedIn } from "./sign-in.js";

/** Shorter than the keeper's, so that the gateway is still there to tidy up. */
const GRACE_MS = 1000;
const ASK_AGAIN_MS = 1000;

const orders: GatewayOrders<JobOrders> = JSON.parse(process.env[ORDERS_VARIABLE] ?? "");
const { agent, meter, proof } = orders;
const daemon = new Client(socketDial(process.env));
const routes = new Routes(orders, (endpoint, refused) =>
  daemon
    .persist(() => daemon.call("_acpmux/sandbox/reach", { ...proof, ...endpoint, refused }))
    .then(({ refusal }) => refusal),
);
const syncSignIn = agent?.signIn && keepSignedIn(agent.signIn, () => routes.hasCalledProvider);
const inside = orders.job ? runAsJob(orders.job) : runHere();
const mirrored = new Set<number>();

/** The daemon is told whose connection this is before it gets a byte from inside. */
async function passToDaemon(near: Duplex): Promise<void> {
  const far = await reachDaemon(resolveHome(), process.env, true);
  far.write(`${JSON.stringify({ jsonrpc: "2.0", id: 0, method: "_acpmux/sandbox/enter", params: proof })}\n`);
  const response = await new Promise((resolve) => far.once("data", resolve).once("close", () => resolve("{}")));
  if (dig(JSON.parse(String(response)), "result")) return splice(near, far);
  far.destroy();
  near.destroy();
}

/** The meter too is told whose connection this is before it gets a byte from inside. */
function passToMeter(near: Duplex): void {
  if (!meter) return void near.destroy();
  const far = connect(meter.socket).on("error", () => near.destroy());
  far.once("data", () => splice(near, far)).write(`${meter.token}\n`);
}

/** A granted port of this machine's loopback is the same port inside. */
function newMirrors(): Listener[] {
  routes.reload();
  const ports = routes.allowed.map(readEndpoint).flatMap((grant) => (grant?.host === "127.0.0.1" && grant.port) || []);
  return [...new Set(ports)]
    .filter((port) => !mirrored.has(port) && mirrored.add(port))
    .map((port) => [
      port,
      (near) =>
        routes.connect({ host: "127.0.0.1", port }).then(
          (far) => connectEnds(near, far),
          () => near.destroy(),
        ),
    ]);
}

/** For `acpmux session forward`. A client writes a port and a newline, and then talks to that port inside. */
function forward(near: Socket): void {
  near
    .on("error", () => {})
    .once("data", async (first: Buffer) => {
      near.pause().unshift(first.subarray(first.indexOf("\n") + 1));
      const far = await inside.connect(Number.parseInt(first.toString("latin1", 0, 6), 10));
      if (far) splice(near, far);
      else near.destroy();
    });
}

function runHere(): Inside {
  const here = new Inside(orders);
  here.process.on("exit", (code, signal) => process.exit(code ?? (signal ? 137 : 1)));
  here.process.on("error", (error) => {
    log(error.message);
    process.exit(1);
  });
  process.on("SIGTERM", () => setTimeout(() => here.process.kill("SIGKILL"), GRACE_MS));
  return here;
}

function runAsJob(job: JobOrders): FarInside {
  const far = new FarInside(job);
  const exchange = async (isTurnOver: boolean) => {
    const asked = () => daemon.persist(() => daemon.call("_acpmux/sandbox/exchange", { ...proof, isTurnOver }));
    while (!(await asked().catch(() => undefined))?.isAlike) await sleep(ASK_AGAIN_MS);
  };
  process.on("SIGTERM", () => process.exit(JOB_LOST));
  process.stdin.on("end", () => process.exit(0));
  if (agent) far.runAgent(orders, exchange).catch(() => far.lose("its line was closed"));
  else process.stdin.resume();
  return far;
}

process.on("exit", () => {
  syncSignIn?.();
  if (agent) rmSync(agent.forwardSocket, { force: true });
});
// A server can answer in ways that Node throws on. That fails one connection, and must not end the agent.
process.on("uncaughtException", (error) => log("the sandbox's gateway dropped a connection", error));

const toDaemon = (near: Duplex) => void passToDaemon(near).catch(() => near.destroy());
inside.listen([
  [PROXY_PORT, proxyFor(routes, inside)],
  [INNER_SOCKET, agent ? toDaemon : (near) => near.destroy()],
  [METER_PORT, passToMeter],
  ...newMirrors(),
]);
watch(dirname(orders.grantsFile), () => inside.listen(newMirrors()));
if (agent) await listenPrivately(createServer({ allowHalfOpen: true }, forward), agent.forwardSocket);
