// A harness whose stdio is wired to the test that runs it, so that the test itself plays the agent.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { hostname } from "node:os";

/** A sandbox has no token and is known by its socket, so the test reaches that socket through the agent's folder. */
async function openRelay() {
  const path = `${process.cwd()}/relay-${crypto.randomUUID().slice(0, 8)}.sock`;
  const server = createServer((test) => {
    const daemon = connect(process.env.ACPMUX_SOCKET);
    for (const end of [test, daemon]) end.on("error", () => {});
    test.pipe(daemon).pipe(test);
  });
  await once(server.listen(path).unref(), "listening");
  return path;
}

const { env, pid, argv } = process;
const relay = hostname() === "sandbox" ? await openRelay() : undefined;
const socket = connect(env.PUPPET_SOCKET);
socket.write(`${JSON.stringify({ pid, env, args: argv.slice(2), cwd: process.cwd(), hostname: hostname(), relay })}\n`);
process.stdin.pipe(socket).pipe(process.stdout);
socket.on("error", () => {});
socket.on("close", () => process.stdout.write("", () => process.exit(1)));
