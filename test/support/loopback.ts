import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** An HTTP server of the test's own. `seen` has the address of each request. */
export async function serve(handler = (_request, response) => response.end("served")) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    handler(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { server, seen, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
