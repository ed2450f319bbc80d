/** An agent outside a sandbox may give its token in this header instead of in its path. No provider sees it. */
export const TOKEN_HEADER = "x-acpmux-token";

/** For a base URL that will be on a command line, where every user could read a token. A sandbox's has none. */
export function withTokenInHeader(baseUrl: string): { url: string; headers: Record<string, string> } {
  const { origin, pathname } = new URL(baseUrl);
  const [, token, route] = pathname.split("/");
  return token && route
    ? { url: `${origin}/${route}`, headers: { [TOKEN_HEADER]: token } }
    : { url: baseUrl, headers: {} };
}
