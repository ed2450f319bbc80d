// A harness whose stdio is wired to the test that runs it, so that the test itself plays the agent.
import { connect } from "node:net";

const socket = connect(process.env.PUPPET_SOCKET);
const hello = { pid: process.pid, env: process.env, args: process.argv.slice(2), cwd: process.cwd() };
socket.write(`${JSON.stringify(hello)}\n`);
process.stdin.pipe(socket).pipe(process.stdout);
socket.on("error", () => {});
socket.on("close", () => process.stdout.write("", () => process.exit(1)));
