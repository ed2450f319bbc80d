/** Which requests the dashboard's server answers at all. */

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

/**
 * The Host must be a name that we know, so that no site can point its own name at us, and a request that a page makes
 * must come from that same host and port. The port may be any, since a tunnel changes it.
 */
export function mayServePage({ host, origin }: { host?: string; origin?: string }, moreNames: string[]): boolean {
  const name = host?.toLowerCase().replace(/:\d+$/, "");
  if (!name || ![...LOOPBACK_NAMES, ...moreNames].includes(name)) return false;
  return origin === undefined || origin.replace(/^https?:\/\//, "") === host?.toLowerCase();
}
