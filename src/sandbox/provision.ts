import type { Environment } from "../system/home.js";
import type { Customs } from "./travel.js";

/** What one source, such as a harness or a package manager, brings into a new sandbox from the person's machine. */
export interface Provision {
  /** By their paths in the sandbox's HOME. */
  files: Record<string, string>;
  /** By their paths in the sandbox's HOME: where each link leads. */
  links: Record<string, string>;
  /** Paths of this machine that the sandbox may read. One that lies in the person's home gets a link in the sandbox's. */
  read: string[];
  /** What the person has set up and the sandbox goes without, each with the reason. One warning names them all. */
  leftOut: string[];
}

export interface ProvisionContext {
  /** The environment outside, whose HOME is the person's. */
  env: Environment & Record<string, string>;
  /** The sandbox's HOME. */
  home: string;
  /** The folder that its team keeps packages in, which it can write. */
  cache: string;
  /** The person's own checkout of the project, and the top of the folder that the sandbox works in. */
  project: string;
  root: string;
  /** The hosts that it may reach from the start, and the variables that `sandbox.env` lets in. */
  hosts: string[];
  variables: readonly string[];
  /** Set for a sandbox that may run on a runner. */
  customs?: Customs;
}

export const NO_PROVISION: Provision = { files: {}, links: {}, read: [], leftOut: [] };
