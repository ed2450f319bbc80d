import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createSecureContext, TLSSocket } from "node:tls";
import { onTestFinished } from "vitest";

/** Gives the person a proxy on loopback at which the scripted server answers for `host`. It refuses every other. */
export async function pretendToBe(host, live) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(live.folder("tls"), name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=scripted".split(" ");
  const extensions = [`subjectAltName=DNS:${host}`, "basicConstraints=CA:FALSE"].flatMap((each) => ["-addext", each]);
  execFileSync("openssl", [...request, ...extensions, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const secureContext = createSecureContext({ key: readFileSync(key), cert: readFileSync(cert) });
  const proxy = createServer((_, response) => response.writeHead(403).end()).on("connect", ({ url }, socket) => {
    socket.on("error", () => {});
    if (url !== `${host}:443`) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    live.model.accept(new TLSSocket(socket, { isServer: true, secureContext }));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const url = `http://127.0.0.1:${proxy.address().port}`;
  Object.assign(live.env, { HTTPS_PROXY: url, NODE_EXTRA_CA_CERTS: cert, CODEX_CA_CERTIFICATE: cert });
}
