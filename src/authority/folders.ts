/** Which folders are trusted, and which a remote may work in. */

import { AcpmuxError } from "../protocol/errors.js";
import { isWithin } from "../protocol/paths.js";
import { allowanceOf, describeRemote } from "./remote.js";
import type { Actor, Standing } from "./standing.js";

export interface Workplace {
  cwd: string;
  remoteOrigin: boolean;
  awaitsTrust: boolean;
}

/** Trust covers everything inside a folder. */
export function isTrusted(folder: string, trusted: readonly string[]): boolean {
  return trusted.some((root) => isWithin(folder, root));
}

/** A folder is known if it is trusted, or if a session that began on this machine already works in it. */
export function isKnownFolder(folder: string, trusted: readonly string[], workplaces: Workplace[]): boolean {
  return (
    isTrusted(folder, trusted) ||
    workplaces.some(({ cwd, remoteOrigin, awaitsTrust }) => cwd === folder && !remoteOrigin && !awaitsTrust)
  );
}

/** A harness runs a folder's hooks unasked, so a remote does not pick new folders. */
export function assertKnownFolder(actor: Actor, folder: string, known: () => boolean): void {
  if (actor.kind !== "remote" || allowanceOf(actor).anyFolder || known()) return;
  throw new AcpmuxError(
    "remote.unknown_folder",
    `${folder} is not a known folder, so ${describeRemote(actor)} cannot work in it. On that daemon's machine, the ` +
      "person can run `acpmux trust add` in it.",
  );
}

/** `assertKnownFolder` for an existing session. A session that began on this machine has made its folder known. */
export function assertInKnownFolder(actor: Actor, target: Standing, folder: string, known: () => boolean): void {
  if (target.remoteOrigin) assertKnownFolder(actor, folder, known);
}
