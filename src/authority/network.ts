/** What a sandbox may connect to. */

import ipaddr from "ipaddr.js";
import type { Endpoint } from "../protocol/hosts-and-ports.js";
import { readEndpoint, writeEndpoint } from "../protocol/hosts-and-ports.js";

export function isGranted({ host, port }: Endpoint, grants: readonly string[]): boolean {
  return grants.some((written) => {
    const grant = readEndpoint(written);
    if (!grant || (grant.port !== undefined && grant.port !== port)) return false;
    return grant.host.startsWith("*.") ? !isAddress(host) && host.endsWith(grant.host.slice(1)) : host === grant.host;
  });
}

export function isAddress(host: string): boolean {
  return host.startsWith("[") || ipaddr.IPv4.isValidFourPartDecimal(host);
}

function parseAddress(address: string) {
  return ipaddr.process(address.replace(/^\[|\]$|%.*/g, ""));
}

/** Anything but a public address: loopback, private, link-local, and the ranges that can carry one of those. */
export function isPrivate(address: string): boolean {
  return parseAddress(address).range() !== "unicast" || /^\[?::/.test(parseAddress(address).toString());
}

/** Whether a granted name may be followed to an address that it resolves to. */
export function mayResolveTo(address: string, port: number, grants: readonly string[]): boolean {
  const parsed = parseAddress(address);
  const host = parsed.kind() === "ipv6" ? `[${parsed}]` : `${parsed}`;
  return !isPrivate(address) || isGranted({ host, port }, grants);
}

/** Cloud machines hand out their credentials on a link-local address, so an agent cannot even ask for one. */
export function mayAskFor(host: string): boolean {
  return (
    !host.includes("*") &&
    (!isAddress(host) ||
      ["unicast", "private", "loopback", "uniqueLocal", "carrierGradeNat"].includes(parseAddress(host).range()))
  );
}

/** The grant that the person is asked for. A website is asked for by name, and anything else with its port. */
export function grantFor({ host, port }: Required<Endpoint>): string {
  return (port === 80 || port === 443) && !isAddress(host) ? host : writeEndpoint({ host, port });
}
