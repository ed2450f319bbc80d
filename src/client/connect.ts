import { closeSync, openSync, readSync } from "node:fs";
import { AcpmuxError } from "../protocol/errors.js";
import type { Proof } from "../protocol/methods/acp.js";
import { inheritable } from "../system/environment.js";
import { type Environment, resolveHome } from "../system/home.js";
import { LineBuffer, splitLines } from "../system/lines.js";
import { answerOf } from "../system/liveness.js";
import { tryConnect, writeSoon } from "../system/sockets.js";
import { Client, type Dial } from "./client.js";
import { reachDaemon } from "./reach.js";

export interface ConnectOptions {
  /** Where the home, the proofs and the agents' environment come from. Default: this process's. */
  env?: Environment;
  /** Acts as the person, in place of `ACPMUX_PERSON_KEY`. */
  personKey?: string;
  /** False: fail with `daemon.unavailable` if no daemon runs. */
  start?: boolean;
}

/** Who a process says it is. In an agent's shell that is the agent, whatever else is set. */
export function proofFrom(env: Environment, personKey = env.ACPMUX_PERSON_KEY): Proof {
  const { ACPMUX_SESSION_ID: sessionId, ACPMUX_SESSION_TOKEN: token } = env;
  if (sessionId || token) return { callerSession: { sessionId, token } };
  return { personKey: personKey || undefined, env: inheritable(env), clientId: randomKey() };
}

/** 128 random bits, straight from the system: loading Node's crypto would add a tenth to a command's time. */
export function randomKey(): string {
  const bytes = Buffer.alloc(16);
  const source = openSync("/dev/urandom", "r");
  readSync(source, bytes);
  closeSync(source);
  return bytes.toString("hex");
}

export function socketDial(env: Environment, start = true): Dial {
  const home = resolveHome(env);
  return async (listener, again) => {
    // An agent has had a daemon before, even if this process has not.
    const socket = start
      ? await reachDaemon(home, env, again || Boolean(env.ACPMUX_SESSION_ID))
      : await tryConnect(home.socket);
    if (!socket)
      throw new AcpmuxError(
        "daemon.unavailable",
        `No daemon runs for ${home.dir}. Any command that needs one starts it.`,
      );
    const lines = new LineBuffer(
      Number.POSITIVE_INFINITY,
      (bytes) => splitLines(bytes).forEach(listener.message),
      () => {},
    );
    socket.on("data", (chunk: Buffer) => lines.push(chunk));
    socket.on("close", listener.closed);
    return { send: (text) => writeSoon(socket, `${text}\n`), close: () => socket.end().unref() };
  };
}

/** Connects to the daemon of `ACPMUX_HOME`, starting it if need be. */
export async function connect({ env = process.env, personKey, start }: ConnectOptions = {}): Promise<Client> {
  const dial = socketDial(env, start);
  let isConnected = false;
  const client = new Client(
    (listener, again) =>
      dial(listener, again).finally(() => {
        isConnected = true;
      }),
    proofFrom(env, personKey),
  );
  await answerOf(resolveHome(env), "daemon", client.greeting(), () => isConnected).catch((error) => {
    client.close();
    throw error;
  });
  return client;
}
