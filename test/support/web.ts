import { once } from "node:events";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { Client } from "../../src/client/client.js";

/** A client that comes in as the dashboard does. */
export async function webClient(daemon, proof = {}) {
  const { webUrl } = await daemon.person.call("_acpmux/status", {});
  const client = new Client(async (listener) => {
    const socket = new WebSocket(webUrl);
    await once(socket, "open");
    socket
      .on("message", (data) => listener.message(String(data)))
      .on("close", listener.closed)
      .on("error", () => {});
    return { send: (text) => socket.send(text), close: () => socket.close() };
  }, proof);
  onTestFinished(() => client.close());
  return client;
}

/** Returns the key that a link's code is traded for. */
export async function pairOverWeb(daemon, link) {
  const client = await webClient(daemon);
  return (await client.call("_acpmux/device/pair", { code: link.split("#pair=")[1], name: "a test" })).key;
}
