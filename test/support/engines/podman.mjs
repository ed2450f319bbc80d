import { chownSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { fingerprint, writeArchive } from "./image.mjs";
import { inScratch, lines, quote } from "./scratch.mjs";

const CACHE = resolve(dirname(fileURLToPath(import.meta.url)), "../../../.cache/podman");
const IMAGE = "localhost/acpmux-test";
const KEEP_UNUSED_MS = 6 * 3600_000;

/**
 * Podman with one image, which holds Node, git, a shell and the `folders` of this machine at their own paths. It is
 * rootless unless `uid` is root's. Each container has an empty `home` of its own, which shares only its path with the
 * folder here.
 */
export function startPodman({ uid, folders = [] } = {}) {
  return inScratch("podman", uid, async (scratch) => {
    const included = folders.map((folder) => resolve(folder));
    const cache = join(CACHE, String(scratch.uid));
    mkdirSync(cache, { recursive: true });
    if (scratch.user.uid) chownSync(cache, scratch.uid, scratch.uid);
    const store = join(cache, fingerprint(included));
    // The checkout may be closed to the user, so Podman sees the cache through a mount.
    const mounted = scratch.folder("cache");
    const isRoot = scratch.uid === 0;
    const config = scratch.write("containers.conf", configuration(scratch));
    const storage = scratch.write("storage.conf", storageConfiguration(scratch));
    // The last two tell Podman that it is in its user namespace already, so it leaves no process to hold one.
    const environment = `export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=${quote(scratch.folder("client"))} \
      XDG_RUNTIME_DIR=${quote(scratch.folder("run"))} TMPDIR=${quote(scratch.folder("tmp"))} \
      CONTAINERS_CONF=${quote(config)} CONTAINERS_STORAGE_CONF=${quote(storage)} \
      ${isRoot ? "" : `_CONTAINERS_USERNS_CONFIGURED=done _CONTAINERS_ROOTLESS_UID=${scratch.uid}`}`;
    const podman = (name) =>
      `podman --storage-driver overlay --root ${quote(scratch.path(name))} --runroot ${quote(scratch.path(`run/${basename(name)}`))}`;
    const images = `--storage-opt ${quote(`overlay.imagestore=${join(mounted, basename(store))}`)}`;
    const pid = await scratch.hold(
      [...(isRoot ? [] : ["--map-root-user"]), "--mount"],
      `mount --no-canonicalize --bind . ${quote(mounted)}
       cd /
       # crun refuses a hybrid layout of cgroups, and Podman keeps files in the other three whatever its root is.
       for folder in /sys/fs/cgroup /run /var/lib /dev/shm; do mount -n -t tmpfs none $folder; done`,
      { cwd: cache, atEnd: `${environment}\n${podman("root")} ${images} rm --all --force --time 0 >/dev/null` },
    );
    const enter = `${environment}\nexec nsenter -t ${pid} ${isRoot ? "" : "--user --preserve-credentials"} --mount`;

    if (!existsSync(store)) {
      const draft = basename(scratch.root);
      const archive = scratch.path("image.tar");
      writeArchive(archive, scratch.folder("image"), included);
      const importer = scratch.script("import", `${enter} ${podman(`cache/${draft}`)} import "$@"`);
      await scratch.run(importer, "--quiet", "--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin", archive, IMAGE);
      for (const used of [archive, scratch.path("image")]) rmSync(used, { recursive: true });
      publish(join(cache, draft), store);
    }
    utimesSync(store, new Date(), new Date());
    removeUnused(cache);

    const engine = scratch.script("podman", `${enter} ${podman("root")} ${images} "$@"`);
    const { home } = scratch;
    return {
      runner: { image: IMAGE, engine, args: ["--env", `HOME=${home}`, "--tmpfs", `${home}:exec`] },
      home,
      jobs: async () => lines(await scratch.run(engine, "ps", "--all", "--quiet")),
      kill: async (job) => void (await scratch.run(engine, "kill", job)),
      close: () => scratch.close(),
    };
  });
}

/** Two tests may build the same image at once. The first to finish wins. */
function publish(draft, store) {
  try {
    renameSync(draft, store);
  } catch (error) {
    if (!existsSync(store)) throw error;
    rmSync(draft, { recursive: true });
  }
}

function removeUnused(cache) {
  for (const name of readdirSync(cache)) {
    const lastUse = statSync(join(cache, name), { throwIfNoEntry: false })?.mtimeMs;
    if (lastUse < Date.now() - KEEP_UNUSED_MS) rmSync(join(cache, name), { recursive: true, force: true });
  }
}

const storageConfiguration = (scratch) => `[storage]
driver = "overlay"
graphroot = "${scratch.path("root")}"
runroot = "${scratch.path("run/root")}"
`;

// Podman's own limits are above this machine's, and may not be raised to.
const configuration = (scratch) => `[containers]
cgroups = "disabled"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
default_sysctls = []
log_driver = "k8s-file"
[engine]
runtime = "crun"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
pull_policy = "never"
tmp_dir = "${scratch.path("run/libpod")}"
[network]
network_config_dir = "${scratch.folder("networks")}"
`;
