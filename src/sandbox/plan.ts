/** What a sandbox holds, as pure functions. Whatever they do not list is absent inside. */

import { isWithin } from "../protocol/paths.js";
import { isListed } from "../system/environment.js";

/** `at` is a path inside. It shows the same path of this machine, unless `from` names another. */
export interface Layer {
  at: string;
  access: "read" | "write" | "hidden";
  from?: string;
}

export interface Contents {
  layers: Layer[];
  /** Such as `/bin`, where that leads to `/usr/bin`. */
  links: Record<string, string>;
  uid: number;
  /** Links that are made last, wherever no mount of this machine's files is in the way. */
  detours?: Record<string, string>;
}

/** A folder of the sandbox's own, which holds the socket that leads to the daemon. */
export const INNER_HOME = "/run/acpmux";
export const INNER_SOCKET = `${INNER_HOME}/daemon.sock`;
export const PROXY_PORT = 61_128;
export const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
export const METER_PORT = 61_129;
const HOSTNAME = "sandbox";
/** The names that always mean the sandbox itself. */
export const OWN_HOSTS = ["localhost", "::1", HOSTNAME, "0.0.0.0"];

/** Where two layers lie at one path, the later of these wins. */
const PRECEDENCE: Layer["access"][] = ["hidden", "write", "read"];

/** Outer layers first, without those that would change nothing. */
export function stack(layers: Layer[]): Layer[] {
  const byPrecedence = layers.toSorted(
    (one, other) => PRECEDENCE.indexOf(one.access) - PRECEDENCE.indexOf(other.access),
  );
  const distinct = [...new Map(byPrecedence.map((layer) => [layer.at, layer])).values()];
  const kept: Layer[] = [];
  for (const layer of distinct.sort((one, other) => one.at.length - other.at.length)) {
    const around = kept.findLast(({ at }) => isWithin(layer.at, at));
    if (layer.access !== "read" || layer.from || around?.from || around?.access !== "read") kept.push(layer);
  }
  return kept;
}

export function bubblewrapArguments({ layers, links, uid, detours = {} }: Contents, cwd: string): string[] {
  const stacked = stack(layers);
  const mounts = stacked.flatMap(({ at, access, from = at }) =>
    access === "hidden" ? ["--tmpfs", at] : [access === "write" ? "--bind" : "--ro-bind-try", from, at],
  );
  const sealed = [...stacked.filter(({ access }) => access === "hidden").map(({ at }) => at), "/"];
  const isFree = (path: string) =>
    !stacked.some(({ at }) => isWithin(at, path)) &&
    (stacked.findLast(({ at }) => isWithin(path, at))?.access ?? "hidden") === "hidden";
  return [
    ...["--unshare-all", "--unshare-user", "--uid", `${uid}`, "--gid", `${uid}`, "--cap-drop", "ALL"],
    ...["--new-session", "--die-with-parent", "--hostname", HOSTNAME],
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--tmpfs", INNER_HOME],
    ...Object.entries(links).flatMap(([path, target]) => ["--symlink", target, path]),
    ...mounts,
    ...Object.entries(detours).flatMap(([path, target]) => (isFree(path) ? ["--symlink", target, path] : [])),
    // A root user's sandbox would otherwise own these, and could reconfigure the kernel through them.
    ...["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"].flatMap((path) => ["--ro-bind-try", path, path]),
    ...sealed.flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--"],
  ];
}

export const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"];
const BASIC_VARIABLES = [
  "PATH",
  "LANG",
  "LANGUAGE",
  "LC_*",
  "TZ",
  "TERM",
  "COLORTERM",
  "NO_COLOR",
  "SHELL",
  "USER",
  "LOGNAME",
];

/** Variables that name folders of the user's, which the sandbox has its own of. */
const FOLDER_VARIABLES = [
  "XDG_*",
  "TMPDIR",
  "CLAUDE_CODE_TMPDIR",
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "GEMINI_CLI_HOME",
];

/** `passed` are the names of the variables that it gets besides the basic ones. */
export function innerEnvironment(
  outer: Record<string, string>,
  passed: readonly string[],
  home: string,
): Record<string, string> {
  const wanted = [...BASIC_VARIABLES, ...CERTIFICATE_VARIABLES, ...passed];
  const kept = Object.entries(outer).filter(([name]) => isListed(name, wanted) && !isListed(name, FOLDER_VARIABLES));
  return { ...Object.fromEntries(kept), HOME: home };
}

/** The proxy takes 127.0.0.1, so that a port of this machine can be asked for. */
export function proxyEnvironment(): Record<string, string> {
  const variables = Object.entries({ HTTP_PROXY: PROXY_URL, HTTPS_PROXY: PROXY_URL, NO_PROXY: OWN_HOSTS.join(",") });
  return Object.fromEntries(
    variables.flatMap(([name, value]) => [
      [name, value],
      [name.toLowerCase(), value],
    ]),
  );
}
