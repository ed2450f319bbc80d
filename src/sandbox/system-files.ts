/** The part of the operating system that every sandbox has. */

import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../protocol/paths.js";
import { ensureFile } from "../system/files.js";
import type { Contents, Layer } from "./plan.js";

const FOLDERS = [
  "/usr",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/libx32",
  "/var/cache/fontconfig",
  "/nix/store",
  "/gnu/store",
  "/sys/devices/system/cpu",
];

/** Claude refuses full access to root, so root is someone else inside. */
const STAND_IN_UID = 1000;

export function isSystemPath(path: string): boolean {
  return FOLDERS.some((folder) => isWithin(path, folder));
}

/** `etc` is the public copy of `/etc`. The few files of it that are made for this sandbox are written to `folder`. */
export function systemContents(etc: string, folder: string, home: string): Contents {
  const uid = process.getuid?.() || STAND_IN_UID;
  const made = {
    passwd: `agent:x:${uid}:${uid}::${home.replace(/[:\n]/g, "_")}:/bin/sh\n`,
    group: `agent:x:${uid}:\n`,
    hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
  };
  const isLink = (path: string) => lstatSync(path).isSymbolicLink();
  const present = FOLDERS.filter((path) => existsSync(path));
  return {
    uid,
    links: Object.fromEntries(present.filter(isLink).map((path) => [path, readlinkSync(path)])),
    layers: [
      ...present.filter((path) => !isLink(path)).map((at): Layer => ({ at, access: "read" })),
      { at: "/etc", access: "read", from: etc },
      ...Object.entries(made).map(
        ([name, text]): Layer => ({ at: `/etc/${name}`, access: "read", from: ensureFile(join(folder, name), text) }),
      ),
    ],
  };
}
