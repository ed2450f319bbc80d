import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Sets `notifyCommand`, and returns a function that waits for the next notice. */
export function hearNotices(rig) {
  const path = join(rig.root, "notices.sock");
  const notices = [];
  const server = createServer(async (socket) => {
    notices.push(await json(socket));
    server.emit("notice");
  }).listen(path);
  onTestFinished(() => void server.close());
  const script = "require('net').connect(process.argv[1]).end(JSON.stringify(process.env))";
  rig.reconfigure({ notifyCommand: [process.execPath, "-e", script, path] });
  return async () => {
    while (notices.length === 0) await once(server, "notice");
    const { ACPMUX_NOTIFY_EVENT: event, ACPMUX_NOTIFY_SESSION: session, ACPMUX_NOTIFY_TEXT: text } = notices.shift();
    return { event, session, text };
  };
}
