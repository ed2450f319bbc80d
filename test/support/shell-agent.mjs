// An agent whose prompt is a shell script, and whose reply is that script's output. It needs no way out of a sandbox.
// Its argument, if it has one, is the script that it runs for a notice from the daemon, which is then in `$1`.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = (body) => send({ method: "session/update", params: { sessionId: "s", update: body } });
const availableModes = ["default", "acceptEdits", "plan", "bypassPermissions"].map((id) => ({ id, name: id }));
const opened = { sessionId: "s", modes: { currentModeId: "default", availableModes } };
let running;

function run(script, ...args) {
  running = spawn("/bin/bash", ["-c", `exec 2>&1\n${script}`, "bash", ...args], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  running.stdout
    .setEncoding("utf8")
    .on("data", (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } }));
  return new Promise((resolve) =>
    running.on("close", (_code, signal) => resolve({ stopReason: signal ? "cancelled" : "end_turn" })),
  );
}

const handlers = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } } }),
  "session/new": () => opened,
  "session/resume": () => opened,
  "session/cancel": () => running?.kill(),
  "session/prompt": ({ prompt }) => {
    const { text } = prompt.at(-1);
    const isNotice = process.argv[2] && text.startsWith("[acpmux] An automatic notice");
    return isNotice ? run(process.argv[2], text) : run(text.replace(/^\[acpmux\].*/gm, ""));
  },
};

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = (await handlers[method]?.(params)) ?? {};
    if (id !== undefined) send({ id, result });
  })
  .on("close", () => process.exit());
