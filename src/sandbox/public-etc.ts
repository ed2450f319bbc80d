/**
 * A sandbox's `/etc` is a copy of what the system shows to every user, less what is secret all the same. A copy and not a
 * mount, because root's sandbox could read everything in the real one, and a mount that hides a file falls off when that
 * file is replaced.
 */

import {
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { withoutUserInfo } from "../protocol/hosts-and-ports.js";
import { isWithin } from "../protocol/paths.js";
import { entriesOf } from "../system/files.js";

/** Files that hold credentials or set variables, whatever their mode says, and those that a sandbox has its own of. */
const KEPT_OUT =
  /^(passwd|group|hosts|hostname|g?shadow|sub[ug]id|resolv\.conf|environment|profile|bash\.bashrc|netrc|cron|sudoers|docker|containers\/auth|kubernetes|rancher|wireguard|openvpn|NetworkManager|netplan|fstab|apt\/auth\.conf|systemd|default\/|\.git\/|\.git$)|(^|\/)(\.env|[^/]*\.(key|p12|pfx|keytab))$/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY/;
const CREDENTIAL_LINE =
  /^[ \t]*(export )?[^#\s=]*(_auth|token|password|passwd|secret|api_?key|extraheader)[ \t]*=.*$/gim;
const MAVEN_SERVERS = /<(servers|proxies)>[\s\S]*<\/\1>/g;
/** A link that leads to one of these leads to somebody's files, or to the running system. */
const NOT_FOLLOWED = ["/home", "/root", "/tmp", "/run", "/var/run", "/proc", "/sys", "/dev", "/mnt", "/media", "/srv"];
const LARGEST_BYTES = 16 * 1024 * 1024;
const MOST_DEPTH = 12;

/** Brings the copy up to date in place, since running sandboxes have it mounted. `isShown` tells the system's other folders. */
export function copyPublicEtc(copy: string, isShown: (path: string) => boolean, etc = "/etc"): void {
  function copyFolder(from: string, to: string, depth: number): void {
    if (!lstatSync(to, { throwIfNoEntry: false })?.isDirectory()) rmSync(to, { force: true });
    mkdirSync(to, { recursive: true });
    const kept = new Set(
      entriesOf(from).flatMap((path) => (copyEntry(path, join(to, basename(path)), depth) ? basename(path) : [])),
    );
    const isStale = (path: string) => !kept.has(basename(path)) && !(to === copy && OWN_FILES.includes(basename(path)));
    for (const path of entriesOf(to).filter(isStale)) rmSync(path, { recursive: true, force: true });
  }

  function copyEntry(from: string, to: string, depth: number): boolean {
    const stat = lstatSync(from, { throwIfNoEntry: false });
    if (!stat || KEPT_OUT.test(relative(copy, to)) || depth > MOST_DEPTH) return false;
    if (stat.isSymbolicLink()) return copyLink(from, to, depth);
    if (!isPublic(stat)) return false;
    if (stat.isDirectory()) copyFolder(from, to, depth + 1);
    return stat.isDirectory() || (stat.isFile() && stat.size <= LARGEST_BYTES && copyFile(from, to, stat));
  }

  /** A link stays one if it leads to what a sandbox sees. Otherwise what it leads to takes its place. */
  function copyLink(from: string, to: string, depth: number): boolean {
    const real = realOf(from);
    if (!real) return false;
    if (isWithin(real, etc) || isShown(real)) {
      const target = from.startsWith(etc) ? readlinkSync(from) : real;
      if (linkAt(to) === target) return true;
      rmSync(to, { recursive: true, force: true });
      symlinkSync(target, to);
      return true;
    }
    return (
      !NOT_FOLLOWED.some((folder) => isWithin(real, folder)) &&
      isReachable(dirname(real)) &&
      copyEntry(real, to, depth + 1)
    );
  }

  copyFolder(etc, copy, 0);
  for (const name of OWN_FILES) writeFileSync(join(copy, name), "", { flag: "a" });
}

/** Each sandbox has its own of these mounted over the copy's, which are empty. */
export const OWN_FILES = ["passwd", "group", "hosts"];

function copyFile(from: string, to: string, stat: Stats): boolean {
  const earlier = lstatSync(to, { throwIfNoEntry: false });
  if (earlier?.isFile() && Math.abs(earlier.mtimeMs - stat.ctimeMs) < 1) return true;
  const text = readFileSync(from, "latin1");
  if (PRIVATE_KEY.test(text)) return false;
  // Scripts have variables of such names, and would break without those lines.
  const isSettings = /(rc|config|\.(conf|cfg|ini|toml|xml|list|sources|repo|json))$/.test(from) && !text.includes("\0");
  const scrubbed = isSettings ? withoutUserInfo(text).replace(CREDENTIAL_LINE, "") : text;
  if (earlier?.isDirectory()) rmSync(to, { recursive: true });
  writeFileSync(`${to}.new`, from.endsWith("/settings.xml") ? withoutServers(scrubbed) : scrubbed, {
    encoding: "latin1",
    mode: stat.mode & 0o755,
  });
  utimesSync(`${to}.new`, stat.ctimeMs / 1000, stat.ctimeMs / 1000);
  renameSync(`${to}.new`, to);
  return true;
}

function withoutServers(settings: string): string {
  return settings.replace(/<!--[\s\S]*?-->/g, "").replace(MAVEN_SERVERS, "");
}

function isPublic(stat: Stats): boolean {
  const wanted = stat.isDirectory() ? 0o005 : 0o004;
  return (stat.mode & wanted) === wanted;
}

function isReachable(folder: string): boolean {
  return folder === "/" || ((statSync(folder).mode & 0o001) !== 0 && isReachable(dirname(folder)));
}

function realOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function linkAt(path: string): string | undefined {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
}
