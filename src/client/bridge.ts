import { once } from "node:events";
import { textAt } from "../protocol/json.js";
import { LINK_GREETING, LINK_VERSION } from "../protocol/version.js";
import { resolveHome } from "../system/home.js";
import { reachDaemon } from "./reach.js";

/** The far end of a link: pipes stdio to this machine's daemon, once that has agreed to treat it as remote. */
export async function bridge(): Promise<void> {
  const socket = await reachDaemon(resolveHome(), process.env, true);
  socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: 0, method: "_acpmux/link/open" })}\n`);
  const closed = once(socket, "close").catch(() => {});
  const [response] = (await Promise.race([once(socket, "data"), closed.then(() => ["{}"])])) as unknown[];
  const version = textAt(JSON.parse(String(response)), "result", "version");
  // On a line of its own, whatever a login script has printed.
  process.stdout.write(`\n${LINK_GREETING}${version ? LINK_VERSION : "of another version,"}\n`);
  if (!version) return;
  process.stdin.pipe(socket).pipe(process.stdout, { end: false });
  await closed;
}
