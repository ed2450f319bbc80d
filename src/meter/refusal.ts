import type { ServerResponse } from "node:http";

/** Answers in a shape that the clients of all three providers show the message of. A reply that has begun is cut off. */
export function refuse(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) return void response.destroy();
  const body = JSON.stringify({ type: "error", error: { type: "acpmux_meter", code: status, message } });
  response.req.resume();
  response.writeHead(status, { "content-type": "application/json" }).end(body);
}
