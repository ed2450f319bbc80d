/** Makes a request to a provider as the person's own harness would: through their proxy, and with their certificates. */

import { existsSync, readFileSync } from "node:fs";
import http, { type ClientRequest } from "node:http";
import https, { type RequestOptions } from "node:https";
import { isIPv4 } from "node:net";
import { delimiter } from "node:path";
import { checkServerIdentity, createSecureContext, rootCertificates } from "node:tls";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { entriesOf } from "../system/files.js";
import { usersProxyFor } from "../system/users-proxy.js";

const CERTIFICATE_FILES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CODEX_CA_CERTIFICATE"];
/** Claude and Codex trust what the system trusts, which Node by itself does not. */
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
/**
 * The timeout closes only idle connections. It is shorter than servers keep one, so that a request seldom meets one that
 * is closing.
 */
const POOLING = { keepAlive: true, timeout: 4000, noDelay: true };

/** Agents with the same settings share their connections. */
const pools = new Map<string, RequestOptions>();

export function requestTo(url: URL, options: RequestOptions, network: Record<string, string>): ClientRequest {
  const isPlain = url.protocol === "http:";
  const proxy = usersProxyFor(url.hostname, isPlain, network);
  if (proxy && !/^https?:$/.test(proxy.protocol)) throw new Error(`it cannot use a ${proxy.protocol}// proxy`);
  const key = JSON.stringify([isPlain, proxy, network]);
  const pool = pools.get(key) ?? (isPlain ? plainPool(proxy, network) : securePool(proxy, network));
  pools.set(key, pool);
  // In a tunnel to a bare address, Node would check the certificate against the name of the proxy.
  const identity: RequestOptions =
    proxy && isIPv4(url.hostname) ? { checkServerIdentity: (_, peer) => checkServerIdentity(url.hostname, peer) } : {};
  return (isPlain ? http : https).request(url, { ...options, ...pool, ...identity });
}

function plainPool(proxy: URL | undefined, network: Record<string, string>): RequestOptions {
  if (!proxy) return { agent: new http.Agent(POOLING) };
  return { agent: new HttpProxyAgent(proxy, proxy.protocol === "https:" ? trustOf(network) : {}) };
}

function securePool(proxy: URL | undefined, network: Record<string, string>): RequestOptions {
  const trust = trustOf(network);
  return { ...trust, agent: proxy ? new HttpsProxyAgent(proxy, { ...POOLING, ...trust }) : new https.Agent(POOLING) };
}

function trustOf(network: Record<string, string>) {
  const textOf = (path: string | undefined) => (path && existsSync(path) ? readFileSync(path, "utf8") : undefined);
  const folders = network.SSL_CERT_DIR?.split(delimiter) ?? [];
  const inFolder = folders.flatMap(entriesOf).filter((path) => /\.(pem|crt|\d)$/.test(path));
  const files = [SYSTEM_BUNDLES.find(existsSync), ...CERTIFICATE_FILES.map((name) => network[name]), ...inFolder];
  const secureContext = createSecureContext({
    ca: [...rootCertificates, ...files.flatMap((path) => textOf(path) ?? [])],
    cert: textOf(network.CLAUDE_CODE_CLIENT_CERT),
    key: textOf(network.CLAUDE_CODE_CLIENT_KEY),
    passphrase: network.CLAUDE_CODE_CLIENT_KEY_PASSPHRASE,
  });
  return { secureContext, rejectUnauthorized: network.NODE_TLS_REJECT_UNAUTHORIZED !== "0" };
}
