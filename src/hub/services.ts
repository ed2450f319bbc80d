import type { Catalog } from "../config/catalog.js";
import type { ConfigFile } from "../config/config-file.js";
import type { SettingsStore } from "../config/user-settings.js";
import type { Bubblewrap } from "../sandbox/bubblewrap.js";
import type { Store } from "../store/store.js";
import type { Home } from "../system/home.js";
import type { LastingGrants } from "../workspace/lasting-grants.js";
import type { TrustedFolders } from "../workspace/trust.js";
import type { Worktrees } from "../workspace/worktrees.js";
import type { Events } from "./events.js";
import type { Holds } from "./session/holds.js";
import type { Sessions } from "./session/sessions.js";

/** What the hub is given, and the few parts that all of its parts share. */
export interface Services {
  home: Home;
  store: Store;
  config: ConfigFile;
  settings: SettingsStore;
  catalog: Catalog;
  trust: TrustedFolders;
  grants: LastingGrants;
  bubblewrap: Bubblewrap;
  worktrees: Worktrees;
  events: Events;
  sessions: Sessions;
  holds: Holds;
}
