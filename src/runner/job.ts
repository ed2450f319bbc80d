/** What both ends of a job's line know of the job. */

import { INNER_HOME } from "../sandbox/plan.js";

/** Where a job finds acpmux's programs and the Node that runs them, wherever the runner keeps those. */
export const JOB_PROGRAMS = `${INNER_HOME}/program/dist`;
export const JOB_NODE = `${INNER_HOME}/node`;
export const JOB_BIN = `${INNER_HOME}/bin`;
export const JOB_TOOL_SERVER = `${INNER_HOME}/tools`;

/** A job's first line is this and a digit, which is 1 if the runner has the programs already. */
export const GREETING = "acpmux-job ";

/** A gateway exits with this when its job or its line has gone, as against its agent. */
export const JOB_LOST = 75;

/** It stands on the engine's command line, so it holds no secret. */
export interface JobPlan {
  confinedBy: "bubblewrap" | "container";
  /** The daemon's home. A job has its folders at the paths that they have there, since conversations name them. */
  place: string;
  /** Names the repository, for the runner's cache. */
  project: string;
  /** The commands that the job will run, and the further paths that it may read. */
  programs: string[][];
  read: string[];
  /** The paths that the person's hooks and instructions name, each with that of its copy in the job. */
  copies: Record<string, string>;
}

/** What the gateway needs in order to start a job. */
export interface JobOrders {
  /** The engine's command, to its last word, and the variables of its client. */
  argv: string[];
  env: Record<string, string>;
  /** The file with acpmux's programs. */
  parcel: string;
  /** Where the gateway takes the daemon's calls for the job. */
  socket: string;
  /** How long the job may be silent before it counts as lost. */
  silenceMs: number;
}

/** The two folders that are kept alike at both ends. */
export type TreeName = "checkout" | "home";

export type Call =
  | { call: "seed"; trees: Record<TreeName, string>; cache: string; files: Record<string, string> }
  | { call: "exchange" }
  | { call: "write"; path: string; content?: string }
  | { call: "run"; argv: string[]; env: Record<string, string>; cwd: string; marker: string; timeoutMs: number }
  | { call: "halt" }
  | { call: "processes"; marker: string }
  | { call: "resolve"; path: string; base: string }
  | { call: "protectedPaths"; folder: string; touched: string[]; names: readonly string[] }
  | { call: "survey" };
