import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { connect, createServer } from "node:net";
import { InvalidArgumentError } from "@commander-js/extra-typings";
import { messageOf } from "../../../protocol/errors.js";
import { splice } from "../../../system/sockets.js";
import type { Register } from "../../cli.js";
import { examples } from "../../cli.js";
import { usageError } from "../../exit.js";
import { count } from "../../input.js";

export const forwardCommand: Register = (session, cli) => {
  session
    .command("forward")
    .description("Put a port inside a session's sandbox on this machine's loopback, until you interrupt it")
    .argument("<session>")
    .argument("<port>", "the port inside", port)
    .option("--to <port>", "the port here (default: the same, or any free one if that is taken)", port)
    .addHelpText("after", examples("acpmux session forward web 3000"))
    .action(async (sessionId, inner, { to }) => {
      const { socket } = await cli.persist("_acpmux/sandbox/forward", { sessionId });
      const server = createServer({ allowHalfOpen: true }, (near) => {
        const far = connect({ path: socket, allowHalfOpen: true });
        far.write(`${inner}\n`);
        splice(near, far);
      });
      const listen = (at: number) => once(server.listen(at, "127.0.0.1"), "listening");
      await listen(to ?? inner).catch((error) =>
        to
          ? Promise.reject(usageError(`Cannot listen on port ${to} (${messageOf(error)}). Choose another.`))
          : listen(0),
      );
      const here = (server.address() as AddressInfo).port;
      cli.result({ port: here }, `http://127.0.0.1:${here}`);
      cli.note(`That leads to port ${inner} in ${sessionId}'s sandbox while its agent runs. Ctrl-C ends it.`);
      await once(process, "SIGINT");
    });
};

function port(value: string): number {
  if (count(value) > 65_535) throw new InvalidArgumentError("Give a port, from 1 to 65535.");
  return Number(value);
}
