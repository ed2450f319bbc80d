import { AcpmuxError } from "../protocol/errors.js";
import type { Device } from "../protocol/rows.js";
import { clock } from "../system/clock.js";
import type { Key, Keys } from "./keys.js";
import { hashSecret, newId, newSecret } from "./tokens.js";

type Terms = Pick<Device, "kind" | "fullAccess">;

interface Invitation extends Terms {
  name?: string;
  expiresAt: number;
}

/** What the person has paired, and the one-time links that are still open. A restart voids those. */
export class Devices {
  private readonly invitations = new Map<string, Invitation>();

  constructor(private readonly keys: Keys) {}

  invite(terms: Omit<Invitation, "expiresAt">, seconds: number): { code: string; expiresAt: number } {
    const code = newSecret();
    const expiresAt = clock.now() + seconds * 1000;
    this.invitations.set(hashSecret(code), { ...terms, expiresAt });
    return { code, expiresAt };
  }

  /** Returns the new key. */
  accept(code: string, ownName: string): string {
    const invitation = this.invitations.get(hashSecret(code));
    this.invitations.delete(hashSecret(code));
    if (invitation && invitation.expiresAt > clock.now()) return this.add(invitation, invitation.name ?? ownName);
    throw new AcpmuxError(
      "pairing.invalid",
      "That link has been used or has expired. `acpmux web` or `acpmux device pair` makes a new one.",
    );
  }

  add({ kind, fullAccess }: Terms, name: string): string {
    const secret = newSecret();
    const device = { id: newId("d"), name, kind, fullAccess, pairedAt: clock.now() };
    this.keys.save({ hash: hashSecret(secret), source: "pairing", expiresAt: null, device });
    return secret;
  }

  /** `ownHash` is the key of whoever asks. */
  list(ownHash?: string): Device[] {
    return this.keys
      .all()
      .flatMap(({ device, hash }) => (device ? [{ ...device, current: hash === ownHash }] : []))
      .sort((first, second) => first.pairedAt - second.pairedAt);
  }

  setFullAccess(idOrName: string, fullAccess: boolean): Device {
    const key = this.get(idOrName);
    if (key.device.kind === "browser") {
      throw new AcpmuxError(
        "request.invalid",
        `${key.device.name} was paired by \`acpmux web\` and acts as you. To limit it, pair it with \`acpmux device pair\`.`,
      );
    }
    const device = { ...key.device, fullAccess };
    this.keys.save({ ...key, device });
    return device;
  }

  remove(idOrName: string): Device {
    const { hash, device } = this.get(idOrName);
    this.keys.revoke((key) => key.hash === hash);
    return device;
  }

  get(idOrName: string): Required<Key> {
    const matching = this.keys.all().filter(({ device }) => device?.id === idOrName || device?.name === idOrName);
    const [key] = matching;
    if (key?.device && matching.length === 1) return { ...key, device: key.device };
    const problem = key ? `Several devices are called "${idOrName}", so give an id` : `No device is "${idOrName}"`;
    throw new AcpmuxError("device.not_found", `${problem}. \`acpmux device ls\` lists them.`);
  }
}
