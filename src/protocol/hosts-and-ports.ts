/** Network grants are written `HOST` or `HOST:PORT`. A host may begin with `*.`, and an IPv6 address is in brackets. */

export interface Endpoint {
  host: string;
  /** Undefined stands for any port. */
  port?: number;
}

/** In the one spelling that grants are compared in. Undefined if it is no host. */
export function readEndpoint(written: string): Endpoint | undefined {
  const [, wildcard = "", name, digits] =
    /^(\*\.)?([^\s/:@?#*\\%[\]]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(written) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (!name || name.length > 253 || port === 0 || (port ?? 0) > 65_535 || !URL.canParse(`http://${name}`))
    return undefined;
  const host = new URL(`http://${name}`).hostname.replace(/\.$/, "");
  if (!/^([\w.-]+|\[.+\])$/.test(host)) return undefined;
  return { host: wildcard + (host === "localhost" ? "127.0.0.1" : host), port };
}

export function writeEndpoint({ host, port }: Endpoint): string {
  return port === undefined ? host : `${host}:${port}`;
}

export function endpointOfUrl(address: string): Required<Endpoint> | undefined {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const host = url && readEndpoint(url.hostname)?.host;
  return url && host ? { host, port: Number(url.port) || (/^(https|wss):/.test(url.protocol) ? 443 : 80) } : undefined;
}

/** The text with the user and password taken out of each address in it. ssh's user is no secret, and stays. */
export function withoutUserInfo(text: string): string {
  return text.replace(/\b(https?|ftps?):\/\/[^\s/@"'<>]+@/gi, "$1://");
}
