import type { Environment } from "./home.js";

/** The proxy that the person's variables name for a host, if they name one. `plain` is for http, and else it is https. */
export function usersProxyFor(host: string, plain: boolean, env: Environment): URL | undefined {
  const variable = (name: string) => env[name] || env[name.toUpperCase()];
  const address = variable(plain ? "http_proxy" : "https_proxy") || variable("all_proxy");
  const exempt = (variable("no_proxy") ?? "").split(/[,\s]+/).map((entry) => entry.replace(/^\*?\.|:\d+$/g, ""));
  const isExempt = exempt.some((entry) => entry === "*" || `.${host}`.endsWith(`.${entry}`));
  if (!address || /^(127\.|localhost$)/.test(host) || isExempt) return undefined;
  return new URL(address.includes("://") ? address : `http://${address}`);
}
