import type { Catalog } from "../config/catalog.js";
import type { ConfigFile } from "../config/config-file.js";
import type { SettingsStore } from "../config/user-settings.js";
import type { Devices } from "../identity/devices.js";
import type { Keys } from "../identity/keys.js";
import type { KeeperLink } from "../keeper/link.js";
import type { Invocation, Machine } from "../machine/machine.js";
import type { Runners } from "../machine/runners.js";
import type { Store } from "../store/store.js";
import type { Home } from "../system/home.js";
import type { WritablePlaces } from "../system/writable-places.js";
import type { LastingGrants } from "../workspace/lasting-grants.js";
import type { TrustedFolders } from "../workspace/trust.js";
import type { Worktrees } from "../workspace/worktrees.js";
import type { Events } from "./events.js";
import type { Holds } from "./session/holds.js";
import type { Sessions } from "./session/sessions.js";

/** What the hub is given, and the few parts that all others share. */
export interface Services {
  home: Home;
  store: Store;
  config: ConfigFile;
  settings: SettingsStore;
  catalog: Catalog;
  trust: TrustedFolders;
  keys: Keys;
  devices: Devices;
  keeper: KeeperLink;
  grants: LastingGrants;
  /** The daemon's own. */
  machine: Machine;
  runners: Runners;
  writable: WritablePlaces;
  /** Runs a command of the person's own, on the daemon's machine. */
  runForPerson(command: Invocation, timeoutMs: number): Promise<void>;
  worktrees: Worktrees;
  events: Events;
  sessions: Sessions;
  holds: Holds;
}

/** The services that one part uses. It is given no others. */
export type Uses<Name extends keyof Services> = Pick<Services, Name>;
