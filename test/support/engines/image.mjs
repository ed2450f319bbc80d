// The files of a container image, taken from this machine so that no registry is needed.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { lines } from "./scratch.mjs";

const TOOLS = ["sh", "bash", "git", "git-lfs", "find", "xargs", "tar", "gzip", "awk", "sed", "grep", "diff", "ps"];
/** Claude's own program asks for these parts of the C library, which no program above does. */
const C_LIBRARY = /^(\/usr)?\/lib\/[^/]+\/lib(rt|dl|pthread|util|resolv)\.so\.\d$/;
const GIT_FOLDERS = ["/usr/lib/git-core", "/usr/share/git-core"];
const output = (program, ...args) => execFileSync(program, args, { encoding: "utf8", maxBuffer: 2 ** 28 });

function programs() {
  const coreutils = lines(output("dpkg", "-L", "coreutils")).filter((path) => /^(\/usr)?\/bin\/./.test(path));
  return [process.execPath, ...TOOLS.map((name) => `/usr/bin/${name}`), ...coreutils];
}

/** Changes whenever a file of the image does. */
export function fingerprint(folders) {
  const sources = [fileURLToPath(import.meta.url), ...programs(), ...folders];
  const listing = output("find", "-H", ...sources, "!", "-type", "d", "-printf", "%p %s %T@\n");
  return createHash("sha256").update(listing).digest("hex").slice(0, 16);
}

/** Writes the image as the tar file `archive`, by way of the empty folder `root`. */
export function writeArchive(archive, root, folders) {
  for (const name of ["usr/bin", "usr/lib", "usr/lib64", "usr/local/bin", "usr/share", "etc", "root", "tmp", "var/tmp"])
    mkdirSync(join(root, name), { recursive: true });
  for (const name of ["tmp", "var/tmp"]) chmodSync(join(root, name), 0o1777);
  for (const name of ["bin", "lib", "lib64"]) symlinkSync(`usr/${name}`, join(root, name));
  const binaries = programs();
  // ldd fails on a static program, and still lists the libraries of the others.
  const linked = output("sh", "-c", 'ldd "$@" 2>/dev/null || true', "sh", ...binaries);
  const ofC = lines(output("dpkg", "-L", "libc6")).filter((path) => C_LIBRARY.test(path));
  const libraries = [...linked.match(/\/\S+(?= \(0x)/g), ...ofC];
  const inUsr = (path) => resolve(path).replace(/^\/(bin|lib|lib64)\//, "/usr/$1/");
  output("cp", "-L", "--parents", ...new Set([...binaries, ...libraries].map(inUsr)), root);
  for (const folder of GIT_FOLDERS) output("cp", "-a", folder, join(root, folder));
  const node = join(root, "usr/local/bin/node");
  if (!existsSync(node)) symlinkSync(process.execPath, node);
  writeFileSync(join(root, "etc/passwd"), "root:x:0:0:root:/root:/bin/bash\n");
  writeFileSync(join(root, "etc/group"), "root:x:0:\n");
  // The last dot takes a folder's files even where its name is a link.
  const further = folders.flatMap((folder) => ["-C", "/", `.${folder}/.`]);
  output("tar", "-cf", archive, "--owner=0", "--group=0", "--numeric-owner", "-C", root, ".", ...further);
}
