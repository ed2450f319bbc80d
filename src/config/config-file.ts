import { EventEmitter } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import { decodeSettings } from "../protocol/settings-file.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { log } from "../system/log.js";
import { type Config, parseConfig } from "./config-schema.js";

/** config.json as it was when it last made sense. */
export class ConfigFile extends EventEmitter<{ changed: [] }> {
  current: Config;
  /** What is wrong with the file as it is now. */
  problem: string | undefined;
  private stamp: string | undefined;
  private text: string;
  private readonly lastGood: Table<string>;

  /** A broken file is refused, unless agents may be waiting for this daemon: then the last good one is used. */
  constructor(
    private readonly path: string,
    store: Store,
    agentsWaiting: boolean,
  ) {
    super();
    this.lastGood = store.table("meta");
    const fallback = agentsWaiting ? this.lastGood.get("config") : undefined;
    this.text = fallback ?? readText(path);
    this.current = parseConfig(this.text, path);
    this.refresh();
  }

  /** Called before anything that depends on the file. One `stat` is cheaper than a watcher, and is never late. */
  refresh(): void {
    const stamp = this.readStamp();
    if (stamp === this.stamp) return;
    this.stamp = stamp;
    try {
      const text = readText(this.path);
      // An editor may empty or remove a file while it saves, and the defaults may be wider than what the file said.
      if (text.trim() === "" && this.text.trim() !== "") {
        throw new AcpmuxError(
          "config.invalid",
          `${this.path} is empty or missing. To go back to the defaults, write {} in it.`,
        );
      }
      this.current = parseConfig(text, this.path);
      this.text = text;
      this.problem = undefined;
      if (text !== this.lastGood.get("config")) this.lastGood.put("config", text);
    } catch (error) {
      this.problem = `${messageOf(error)} The last good configuration stays in use.`;
      log(this.problem);
    }
    this.emit("changed");
  }

  timeoutMs(name: keyof Config["timeouts"]): number {
    return this.current.timeouts[name] * 1000;
  }

  private readStamp(): string {
    try {
      const stat = statSync(this.path, { throwIfNoEntry: false });
      return stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
    } catch (error) {
      return messageOf(error);
    }
  }
}

function readText(path: string): string {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > LIMITS.configBytes) {
    throw new AcpmuxError("config.invalid", `Fix ${path}: it is larger than ${mebibytes(LIMITS.configBytes)}.`);
  }
  return size === 0 ? "" : decodeSettings(readBytes(path), path);
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new AcpmuxError("config.invalid", `Fix ${path}: it must be a readable file (${messageOf(error)}).`);
  }
}
