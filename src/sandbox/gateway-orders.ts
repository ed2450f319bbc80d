import { type Home, socketPath } from "../system/home.js";

/** The variable that holds a gateway's orders. Its name is among those that are never handed on. */
export const ORDERS_VARIABLE = "ACPMUX_SESSION_GATEWAY";

/** While a file of this name lies beside the grants, the sandbox does not reach `endpoints`. */
export const SHUT_FILE = "model-shut";

/** What the daemon tells the process that runs one sandbox and is its only way out. */
export interface GatewayOrders<Job = unknown> {
  /** Set where the sandbox is a job on a runner, which then takes the place of `prefix`. */
  job?: Job;
  /** Bubblewrap with its arguments; then the command and the environment inside. */
  prefix: string[];
  argv: string[];
  env: Record<string, string>;
  cwd: string;
  /** What the gateway shows to the daemon. The sandbox never sees it. */
  proof: { sessionId: string; token: string };
  /** The hosts of its sign-in, and of a model that is not metered. Their addresses may be private. */
  endpoints: string[];
  /** The way to the meter, and the hosts that the sandbox reaches only by it. */
  meter?: { socket: string; token: string; endpoints: string[] };
  /** Hosts that are refused without asking. */
  quiet: readonly string[];
  /** A JSON list of the granted hosts, which the daemon rewrites when they change. */
  grantsFile: string;
  /** Absent for a setup or a check, which has no way to the daemon. */
  agent?: { forwardSocket: string; signIn?: SignIn };
}

/** Where a session's gateway listens for `acpmux session forward`. */
export function forwardSocketOf(home: Home, sessionId: string): string {
  return socketPath(home.dir, `forward-${sessionId.slice(0, 8)}.sock`);
}

export interface SignIn {
  usersFile: string;
  /** The sandbox's home, and the way from it to its copy. */
  home: string;
  path: string;
  /** The only fields that the copy has. Absent, it has all. */
  fields?: readonly string[];
  /** What the copy has stand-ins for. */
  secrets: string[];
  /** Its tokens are among those, so nothing passes between the two files. */
  isWithheld: boolean;
}
