import { closeSync, readSync, writeSync } from "node:fs";
import { InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { connect } from "../../client/connect.js";
import { AcpmuxError, asAcpmuxError, messageOf } from "../../protocol/errors.js";
import { counted } from "../../protocol/row-text.js";
import { resolveHome } from "../../system/home.js";
import { examples, type Register } from "../cli.js";
import { loadDaemon } from "../daemon-program.js";
import { usageError } from "../exit.js";
import { number } from "../input.js";
import { out } from "../output.js";
import { connectIfRunning, connectToEndAgents, inPlaceOfStandIn, stopDaemon } from "../stop-daemon.js";

/** The descriptor on which a daemon that a command starts reports to that command. */
const ON_DEMAND_FD = 3;
export const daemonCommand: Register = (program, cli) => {
  const daemon = program
    .command("daemon")
    .description("Run, inspect or stop the daemon. Other commands start it when they need it")
    .addHelpText("after", examples("acpmux daemon status"));

  daemon
    .command("run")
    .description("Run the daemon in the foreground")
    .option("--ready-fd <fd>", "when ready, write {pid, socket, webUrl} there as one line", number)
    .option("--person-key-fd <fd>", "read a person key from there, up to a newline", number)
    .option("--listen <host:port>", "serve the dashboard there, not on its usual loopback port", address)
    .addOption(new Option("--on-demand").hideHelp())
    .addOption(new Option("--stand-in").hideHelp())
    .addHelpText("after", examples("acpmux daemon run --person-key-fd 3 3<key.txt"))
    .action(async ({ readyFd, personKeyFd, listen, onDemand, standIn }) => {
      const personKey = personKeyFd === undefined ? undefined : readKey(personKeyFd);
      for (const name of Object.keys(process.env))
        if (/^ACPMUX_(PERSON_KEY|SESSION_)/.test(name)) delete process.env[name];
      try {
        const { startDaemon } = await loadDaemon();
        const start = () => startDaemon(resolveHome(), { personKey, standIn, onDemand, listen });
        const ready = await (onDemand || standIn ? start() : inPlaceOfStandIn(start));
        report(onDemand ? ON_DEMAND_FD : readyFd, ready);
      } catch (error) {
        const { reason, message } = asAcpmuxError(error);
        if (onDemand) report(ON_DEMAND_FD, { error: { reason, message } });
        throw error;
      }
      await new Promise(() => {});
    });

  daemon
    .command("status")
    .description("Say whether the daemon runs, without starting it")
    .addHelpText("after", examples("acpmux daemon status"))
    .action(async () => {
      const status = await (await connect({ start: false })).call("_acpmux/status", {});
      cli.result(status, () => {
        out.line(
          `acpmux ${status.version} runs as process ${status.pid}, with ${status.sessions} sessions and ${status.agents} agents.`,
        );
        out.line(`home    ${status.home}\nsocket  ${status.socket}\nweb     ${status.webUrl}`);
        for (const problem of status.problems) cli.warn(problem);
      });
    });

  daemon
    .command("stop")
    .description("Stop the daemon. Agents go on, and the next daemon takes them over")
    .option("--end-agents", "end the agents too; their sessions resume on the next prompt")
    .addHelpText("after", examples("acpmux daemon stop --end-agents"))
    .action(async ({ endAgents }) => {
      // Agents may be running under the keeper alone, and only a daemon can end them in good order.
      const client = endAgents ? await connectToEndAgents() : await connectIfRunning();
      for (const problem of (await client?.greeting())?.problems ?? []) cli.warn(problem);
      await client?.persist(() => stopDaemon(client, endAgents));
      cli.result({ stopped: client !== undefined }, client ? "The daemon has stopped." : "No daemon was running.");
    });

  daemon
    .command("salvage")
    .description(
      "End the daemon and its agents, and replace a damaged database by all that can be read of it. The old file is kept",
    )
    .addHelpText("after", examples("acpmux daemon salvage"))
    .action(async () => {
      if (cli.insideAgent)
        throw new AcpmuxError("permission.person_required", "An agent cannot replace the database. Tell the user.");
      const client = await connectIfRunning();
      if (client) await stopDaemon(client, true);
      const salvaged = await (await loadDaemon()).salvage(resolveHome());
      const { sessions, rows, damaged, orphans, keptAs } = salvaged;
      cli.result(salvaged, () => {
        out.line(
          `Saved ${counted(sessions, "session")}, in ${counted(rows, "row")}. The old database is kept as ${keptAs}.`,
        );
        out.line(damaged.length > 0 ? `Some of these could not be read: ${damaged.join(", ")}.` : "Nothing was lost.");
        if (orphans.length > 0)
          out.line(`These lost their parent, and are stopped under deny-all: ${orphans.join(", ")}.`);
        if (damaged.some((table) => table === "settings" || table === "keys"))
          out.line("Check `acpmux settings list` and `acpmux doctor`.");
      });
    });

  daemon
    .command("schema")
    .description("Print every method, with who may call it and its JSON Schemas")
    .addHelpText("after", examples("acpmux daemon schema | jq '.methods | keys'"))
    .action(async () => {
      const { describeMethods } = await import("../../protocol/methods/index.js");
      out.json({ methods: describeMethods() });
    });
};

function address(written: string): { host: string; port: number } {
  const [, host, port] = /^\[?([\w.:-]+)\]?:(\d+)$/.exec(written) ?? [];
  if (!host || Number(port) > 65_535) throw new InvalidArgumentError("Give a host and a port, such as 127.0.0.1:7777.");
  return { host, port: Number(port) };
}

/** A byte at a time, so that nothing after the newline is taken and the writer need not close its end. */
function readKey(fd: number): string {
  const bytes: number[] = [];
  const byte = Buffer.alloc(1);
  try {
    while (bytes.length < 4096 && readSync(fd, byte) === 1 && byte.toString() !== "\n") bytes.push(byte.readUInt8());
  } catch (error) {
    throw usageError(
      `Cannot read a key from descriptor ${fd} (${messageOf(error)}). Open it for the daemon, as in 3<key.txt.`,
    );
  }
  const key = Buffer.from(bytes).toString().trim();
  if (key === "") throw usageError(`Descriptor ${fd} held no key. Write one to it, followed by a newline.`);
  return key;
}

function report(fd: number | undefined, value: unknown): void {
  if (fd === undefined) return;
  try {
    writeSync(fd, `${JSON.stringify(value)}\n`);
    if (fd > 2) closeSync(fd);
  } catch {
    // Whoever started the daemon has not waited for it, which is no reason to stop.
  }
}
