/** Between a provider's addresses and targets. A target is what follows the base URL, with its query. */

export function addressOf(base: URL, target: string): URL {
  const url = new URL(rootOf(base) + target);
  for (const [name, value] of base.searchParams) url.searchParams.set(name, value);
  return url;
}

/** Undefined for an address outside the base URL. The base's own query may hold a secret, and is left out. */
export function targetOf(base: URL, address: URL): { path: string; query: string } | undefined {
  const place = address.origin + address.pathname;
  if (!place.startsWith(`${rootOf(base)}/`)) return undefined;
  const url = new URL(address);
  for (const name of base.searchParams.keys()) url.searchParams.delete(name);
  return { path: place.slice(rootOf(base).length), query: url.search };
}

function rootOf(base: URL): string {
  return base.origin + base.pathname.replace(/\/+$/, "");
}
