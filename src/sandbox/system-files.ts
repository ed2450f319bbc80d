/** The part of the operating system that every sandbox has. */

import { existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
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
  "/nix/store",
  "/gnu/store",
  "/sys/devices/system/cpu",
];

/** Not all of `/etc`, which also holds keys, passwords and registries' tokens. */
const IN_ETC =
  /^(alternatives|ca-certificates|crypto-policies|ld\.so\..*|localtime|timezone|locale.*|os-release|debian_version|protocols|services|mime\.types|magic|fonts|terminfo|inputrc|shells|gitconfig|python3.*|java.*|perl|php|R|mono|claude-code|codex|gemini-cli|opencode)$/;
const CERTIFICATES = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/ca-trust",
  "pki/tls/certs",
  "pki/tls/cert.pem",
  "pki/tls/openssl.cnf",
];

/** Claude refuses full access to root, so root is someone else inside. */
const STAND_IN_UID = 1000;

export function isSystemPath(path: string): boolean {
  return FOLDERS.some((folder) => isWithin(path, folder));
}

/** Also writes the few files of `/etc` that are made for the sandbox to `folder`. */
export function systemContents(folder: string, home: string): Contents {
  const uid = process.getuid?.() || STAND_IN_UID;
  const made = {
    passwd: `agent:x:${uid}:${uid}::${home.replace(/[:\n]/g, "_")}:/bin/sh\n`,
    group: `agent:x:${uid}:\n`,
    hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
  };
  const isLink = (path: string) => lstatSync(path).isSymbolicLink();
  const present = FOLDERS.filter((path) => existsSync(path));
  const inEtc = [...readdirSync("/etc").filter((name) => IN_ETC.test(name)), ...CERTIFICATES].map(
    (name) => `/etc/${name}`,
  );
  return {
    uid,
    links: Object.fromEntries(present.filter(isLink).map((path) => [path, readlinkSync(path)])),
    layers: [
      ...[...present.filter((path) => !isLink(path)), ...inEtc].map((at): Layer => ({ at, access: "read" })),
      ...Object.entries(made).map(
        ([name, text]): Layer => ({ at: `/etc/${name}`, access: "read", from: ensureFile(join(folder, name), text) }),
      ),
    ],
  };
}
