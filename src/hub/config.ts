import { readFileSync, statSync } from "node:fs";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { nestsDeeperThan } from "../protocol/json.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import { policy } from "../protocol/rows.js";
import { exactObject, validate } from "../protocol/validate.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { log } from "../system/log.js";

const word = z.string().min(1);
const argv = z.array(z.string(), 'expected a list such as ["my-agent", "--acp"]').min(1);
const modeList = z.array(word).default([]);
const seconds = z.number().positive().max(2_000_000);
const startDefaults = { model: word.optional(), policy: policy.optional(), mode: word.optional() };
const named = <Entry extends z.ZodType>(entry: Entry) =>
  z
    .record(z.string(), entry)
    .default({})
    .transform((entries) => new Map(Object.entries(entries)));

const configSchema = exactObject({
  $schema: z.string().optional(),
  defaultHarness: word.optional(),
  permissionPolicy: policy.default("ask"),
  harnesses: named(
    exactObject({ argv: argv.optional(), family: word.optional(), env: z.record(z.string(), z.string()).default({}) }),
  ),
  families: named(
    exactObject({
      modes: exactObject({ asking: modeList, edits: modeList, auto: modeList, full: modeList, toggles: modeList }),
    }),
  ),
  defaults: named(exactObject(startDefaults)),
  presets: named(exactObject({ harness: word.optional(), ...startDefaults })),
  notifyCommand: z
    .array(z.string().regex(/^[^\0]*$/), 'expected a program and its arguments, such as ["/path/to/script"]')
    .min(1)
    .optional(),
  timeouts: exactObject({
    startSeconds: seconds.default(60),
    modeSeconds: seconds.default(10),
    cancelSeconds: seconds.default(5),
    stalledSeconds: seconds.default(300),
    idleSeconds: seconds.default(1800),
  }).prefault({}),
});

export type Config = z.infer<typeof configSchema>;

/** config.json as it was when it last made sense. */
export class ConfigFile {
  current: Config;
  /** What is wrong with the file as it is now. */
  problem: string | undefined;
  private stamp: string | undefined;
  private readonly lastGood: Table<string>;

  /** A broken file is refused, unless agents may be waiting for this daemon: then the last good one is used. */
  constructor(
    private readonly path: string,
    store: Store,
    agentsWaiting: boolean,
  ) {
    this.lastGood = store.table("meta");
    const fallback = agentsWaiting ? this.lastGood.get("config") : undefined;
    this.current = parseConfig(fallback ?? readText(path), path);
    this.refresh();
  }

  /** Called before anything that depends on the file. One `stat` is cheaper than a watcher, and is never late. */
  refresh(): boolean {
    const stamp = this.readStamp();
    if (stamp === this.stamp) return false;
    this.stamp = stamp;
    try {
      const text = readText(this.path);
      this.current = parseConfig(text, this.path);
      this.problem = undefined;
      if (text !== this.lastGood.get("config")) this.lastGood.put("config", text);
    } catch (error) {
      this.problem = `${messageOf(error)} The last good configuration stays in use.`;
      log(this.problem);
    }
    return true;
  }

  timeoutMs(name: keyof Config["timeouts"]): number {
    return this.current.timeouts[name] * 1000;
  }

  private readStamp(): string {
    const stat = statSync(this.path, { throwIfNoEntry: false });
    return stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
  }
}

function parseConfig(text: string, path: string): Config {
  if (nestsDeeperThan(text, LIMITS.requestDepth)) {
    throw new AcpmuxError("config.invalid", `Fix ${path}: it nests deeper than ${LIMITS.requestDepth} levels.`);
  }
  const errors: ParseError[] = [];
  const parsed = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
    const problem = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const near = JSON.stringify(text.slice(error.offset, error.offset + Math.min(error.length, 40)));
    throw new AcpmuxError(
      "config.invalid",
      `Fix ${path}, line ${line}: ${problem} at ${near}. It is JSON, with straight double quotes and plain spaces.`,
    );
  }
  return validate(configSchema, parsed ?? {}, "config.invalid", `Fix ${path}`);
}

function readText(path: string): string {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > LIMITS.configBytes) {
    throw new AcpmuxError("config.invalid", `Fix ${path}: it is larger than ${mebibytes(LIMITS.configBytes)}.`);
  }
  try {
    return size === 0 ? "" : new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new AcpmuxError(
      "config.invalid",
      `Fix ${path}: it must be a readable file saved as UTF-8 (${messageOf(error)}).`,
    );
  }
}
