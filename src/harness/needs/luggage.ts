/** What a family packs for a new sandbox with. A path is relative to a home, unless its comment says otherwise. */
export interface Luggage {
  /** The person's checkout, the top of the folder that the sandbox works in, and the sandbox's HOME. */
  readonly project: string;
  readonly root: string;
  readonly home: string;
  /** The sandbox may run on a runner, where nothing may go that leads to a key. */
  readonly travels: boolean;
  /** Where the person really keeps a path of their home. */
  locate(path: string): string;
  /** The same, with its links followed. */
  locateReal(path: string): string;
  /** A file of the person's, whose path may be absolute or begin with `~`. Not one that a sandbox could have written. */
  read(path: string): string | undefined;
  /** The names in a folder of the person's. */
  list(path: string): string[];
  write(path: string, text: string): void;
  /** Lets the sandbox read a file or a folder in place, with whatever the links in it lead to. */
  share(path: string): void;
  /** The same, for an absolute path. */
  show(path: string): void;
  /** Shows the scripts that a command names. `what` says whose command it is. */
  showScripts(command: string | string[], what: string): void;
  /** Shows the files that instructions import. The path may be absolute. */
  showImports(path: string): void;
  /** Copies a file that git ignores from the person's checkout to a fresh clone. */
  copyIgnored(path: string, change?: (text: string) => string): void;
  /** Whether a variable is the harness's own, or in `sandbox.env`. */
  admits(variable: string): boolean;
  /** Whether the sandbox may connect to an address from its start. */
  reaches(url: string): boolean;
  /** The address that a package manager fetches from. */
  registry(kind: "npm" | "pypi"): string;
  leaveOut(what: string, why: string): void;
}
