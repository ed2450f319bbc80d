import { EventEmitter } from "node:events";
import type { z } from "zod";
import type { World } from "../authority/standing.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { Policy } from "../protocol/levels.js";
import {
  DEFAULT_SETTINGS,
  type SettingKey,
  type SettingRow,
  type Settings,
  settingsSchema,
} from "../protocol/settings.js";
import { didYouMean, validate } from "../protocol/validate.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { ConfigFile } from "./config.js";

const KEYS = Object.keys(DEFAULT_SETTINGS) as SettingKey[];

/** The person's settings. With the default policy from config.json, they are the world that the rules judge in. */
export class UserSettings extends EventEmitter<{ changed: [] }> implements World {
  settings: Settings;
  /** Only what the person set, so that a default can change in a later release. */
  private readonly table: Table<Partial<Settings>>;

  constructor(
    store: Store,
    private readonly config: ConfigFile,
  ) {
    super();
    this.table = store.table("settings");
    this.settings = Object.assign({}, DEFAULT_SETTINGS, ...this.table.load());
  }

  get defaultPolicy(): Policy {
    return this.config.current.permissionPolicy;
  }

  list(): SettingRow[] {
    return KEYS.map((key) => this.get(key));
  }

  get(name: string): SettingRow {
    const key = settingKey(name);
    const description = settingsSchema.shape[key].description ?? "";
    return { key, value: this.settings[key], default: DEFAULT_SETTINGS[key], description };
  }

  set(name: string, value: unknown): SettingRow {
    const key = settingKey(name);
    const schema: z.ZodType = settingsSchema.shape[key];
    const entry = { [key]: validate(schema, value ?? null, "settings.invalid", `Cannot set ${key}`) };
    this.settings = { ...this.settings, ...entry };
    this.table.put(key, entry);
    this.emit("changed");
    return this.get(key);
  }
}

function settingKey(name: string): SettingKey {
  const key = KEYS.find((candidate) => candidate === name);
  if (key) return key;
  const longer = KEYS.find((candidate) => candidate.endsWith(`.${name}`));
  const hint = didYouMean(longer ?? name, KEYS) || " `acpmux settings list` shows them all.";
  throw new AcpmuxError("settings.invalid", `There is no setting called "${name}".${hint}`);
}
