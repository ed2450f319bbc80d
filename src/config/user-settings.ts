import { EventEmitter } from "node:events";
import type { z } from "zod";
import type { Settings } from "../authority/standing.js";
import { AcpmuxError } from "../protocol/errors.js";
import {
  DEFAULT_SETTINGS,
  type SettingKey,
  type SettingRow,
  settingsSchema,
  type UserSettings,
} from "../protocol/settings.js";
import { didYouMean, validate } from "../protocol/validate.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { ConfigFile } from "./config-file.js";

const KEYS = Object.keys(DEFAULT_SETTINGS) as SettingKey[];

/** The person's settings, which are kept in the database, together with the default policy from config.json. */
export class SettingsStore extends EventEmitter<{ changed: [] }> {
  /** Replaced whole on a change, so read it again after every `await`. */
  current: Settings;
  /** Only what the person set, so that a default can change in a later release. */
  private readonly table: Table<Partial<UserSettings>>;

  constructor(store: Store, config: ConfigFile) {
    super();
    this.table = store.table("settings");
    const defaultPolicy = config.current.permissionPolicy;
    this.current = Object.assign({ ...DEFAULT_SETTINGS, defaultPolicy }, ...this.table.load());
    config.on("changed", () => this.change({ defaultPolicy: config.current.permissionPolicy }));
  }

  list(): SettingRow[] {
    return KEYS.map((key) => this.get(key));
  }

  get(name: string): SettingRow {
    const key = settingKey(name);
    const description = settingsSchema.shape[key].description ?? "";
    return { key, value: this.current[key], default: DEFAULT_SETTINGS[key], description };
  }

  set(name: string, value: unknown): SettingRow {
    const key = settingKey(name);
    const schema: z.ZodType = settingsSchema.shape[key];
    const entry = { [key]: validate(schema, value ?? null, "settings.invalid", `Cannot set ${key}`) };
    this.table.put(key, entry);
    this.change(entry);
    return this.get(key);
  }

  private change(entries: Partial<Settings>): void {
    this.current = { ...this.current, ...entries };
    this.emit("changed");
  }
}

function settingKey(name: string): SettingKey {
  const key = KEYS.find((candidate) => candidate === name);
  if (key) return key;
  const longer = KEYS.find((candidate) => candidate.endsWith(`.${name}`));
  const hint = didYouMean(longer ?? name, KEYS) || " `acpmux settings list` shows them all.";
  throw new AcpmuxError("settings.invalid", `There is no setting called "${name}".${hint}`);
}
