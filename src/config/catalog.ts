import { isAbsolute, join } from "node:path";
import { BUILT_IN_FAMILIES } from "../harness/families.js";
import { type Family, NO_MODES } from "../harness/family.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { HarnessRow } from "../protocol/rows.js";
import { didYouMean } from "../protocol/validate.js";
import { type Environment, type Home, harnessFolder } from "../system/home.js";
import { findProgram } from "../system/programs.js";
import type { WritablePlaces } from "../system/writable-places.js";
import type { ConfigFile } from "./config-file.js";
import type { Config } from "./config-schema.js";

export interface Harness {
  name: string;
  family: Family;
  argv: string[];
  env: Record<string, string>;
}

/** The harnesses and families that are built in or named in config.json, and where their programs are. */
export class Catalog {
  private families = new WeakMap<Config, Map<string, Family>>();

  constructor(
    private readonly config: ConfigFile,
    private readonly home: Home,
    private readonly places: WritablePlaces,
  ) {}

  family(name: string): Family {
    const { current } = this.config;
    const known = this.families.get(current) ?? new Map<string, Family>();
    let family = known.get(name);
    if (!family) {
      const builtIn = BUILT_IN_FAMILIES.find((candidate) => candidate.name === name);
      const own = current.families.get(name);
      family = {
        ...builtIn,
        name,
        modes: own?.modes ?? builtIn?.modes ?? NO_MODES,
        settingsFiles: [...(builtIn?.settingsFiles ?? []), ...(own?.settingsFiles ?? [])],
        shellMarkers: [...(builtIn?.shellMarkers ?? []), ...(own?.shellMarkers ?? [])],
      };
      this.families.set(current, known.set(name, family));
    }
    return family;
  }

  /** What every family declares. A session of one family must not edit another's settings, or pass on its markers. */
  ofAllFamilies(list: "settingsFiles" | "shellMarkers"): string[] {
    return [...BUILT_IN_FAMILIES, ...this.config.current.families.values()].flatMap((family) => family[list]);
  }

  list(env: Environment): HarnessRow[] {
    const rows = this.names().map((name) => {
      const { family, path, source } = this.locate(name, env);
      return { name, family: family.name, path, source, package: family.package, modes: family.modes };
    });
    const chosen = this.config.current.defaultHarness ?? rows.find((row) => row.path)?.name;
    return rows.map((row) => ({ ...row, isDefault: row.name === chosen }));
  }

  defaultName(env: Environment): string {
    const name = this.config.current.defaultHarness ?? this.names().find((each) => this.locate(each, env).path);
    if (name) return name;
    throw new AcpmuxError(
      "harness.not_found",
      `No harness was found. Run \`acpmux harness install claude\`, or name an ACP agent in ${this.home.config}.`,
    );
  }

  resolve(name: string, env: Environment): Harness {
    const names = this.names();
    if (!names.includes(name)) {
      const hint = didYouMean(name, names) || ` Choose from ${names.join(", ")}, or add it to ${this.home.config}.`;
      throw new AcpmuxError("harness.not_found", `There is no harness called "${name}".${hint}`);
    }
    const { family, path, argv, own } = this.locate(name, env);
    if (path) return { name, family, argv: [path, ...argv.slice(1)], env: own?.env ?? {} };
    const passedOver = findProgram(argv[0] ?? "", { ...env, ...own?.env }, this.home.dir);
    if (passedOver) this.places.assertUntouched(passedOver, "The harness");
    const fix =
      own?.argv || !family.argv
        ? `Fix harnesses.${name}.argv in ${this.home.config}.`
        : family.package
          ? `Run \`acpmux harness install ${family.name}\`.`
          : "Install it and put it on your PATH.";
    throw new AcpmuxError("harness.not_found", `The ${name} harness's program ${argv[0] ?? ""} was not found. ${fix}`);
  }

  /** A harness's command without the arguments that make it speak ACP, to run on the person's terminal. */
  programOf(argv: string[], family: Family): string[] {
    for (const word of argv.filter(isAbsolute)) this.places.assertUntouched(word, "The harness");
    return argv.filter((word, index) => index === 0 || !family.argv?.slice(1).includes(word));
  }

  private names(): string[] {
    return [...new Set([...this.config.current.harnesses.keys(), ...BUILT_IN_FAMILIES.map(({ name }) => name)])];
  }

  private locate(name: string, env: Environment) {
    const own = this.config.current.harnesses.get(name);
    const family = this.family(own?.family ?? name);
    const argv = own?.argv ?? family.argv ?? [];
    const [command = ""] = argv;
    const installedBin = join(harnessFolder(this.home, family.name), "node_modules", ".bin");
    const installed = own?.argv ? undefined : findProgram(command, { PATH: installedBin }, this.home.dir);
    const path =
      installed ??
      findProgram(command, this.places.safeEnvironment(own?.env?.PATH ? own.env : env), this.home.dir) ??
      null;
    const source: HarnessRow["source"] = !path ? "missing" : own?.argv ? "config" : installed ? "installed" : "path";
    return { own, family, argv, path, source };
  }
}
