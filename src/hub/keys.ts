import { randomBytes, type ScryptOptions, scrypt, timingSafeEqual } from "node:crypto";
import { EventEmitter } from "node:events";
import { promisify } from "node:util";
import { AcpmuxError } from "../protocol/errors.js";
import type { Device } from "../protocol/rows.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { hashSecret, newSecret } from "./tokens.js";

export interface Key {
  hash: string;
  source: "launch" | "unlock" | "pairing";
  expiresAt: number | null;
  device?: Device;
}

interface Passphrase {
  salt: string;
  hash: string;
  cost: number;
  failures: number;
  lockedUntil: number;
}

const SCRYPT_COST = 2 ** 16;
const FREE_FAILURES = 5;
const MAX_LOCK_SECONDS = 900;

/** The person's passphrase and keys. Only hashes are kept. */
export class Keys extends EventEmitter<{ revoked: [hash: string] }> {
  private readonly table: Table<Key>;
  private readonly meta: Table<Passphrase>;
  private readonly keys: Map<string, Key>;
  private passphrase: Passphrase | undefined;

  constructor(store: Store) {
    super();
    this.setMaxListeners(0);
    this.table = store.table("keys");
    this.meta = store.table("meta");
    this.keys = new Map(this.table.load().map((key) => [key.hash, key]));
    this.passphrase = this.meta.get("passphrase");
  }

  get enrolled(): boolean {
    return this.passphrase !== undefined || this.all().some(({ source }) => source !== "unlock");
  }

  all(): Key[] {
    return [...this.keys.values()];
  }

  find(hash: string): Key | undefined {
    const key = this.keys.get(hash);
    return key && !expired(key) ? key : undefined;
  }

  /** It lasts until another launch brings one, so that a daemon started on demand still knows its launcher. */
  setLaunchKey(secret: string): void {
    this.revoke(({ source }) => source === "launch");
    this.save({ hash: hashSecret(secret), source: "launch", expiresAt: null });
  }

  /** `assertAllowed` runs again once the slow hashing is done, since an agent may have started meanwhile. */
  async setPassphrase(text: string, assertAllowed: () => void): Promise<void> {
    assertAllowed();
    const salt = randomBytes(16).toString("base64url");
    const hash = (await stretch(text, salt, SCRYPT_COST)).toString("base64url");
    assertAllowed();
    this.revoke(({ source }) => source === "unlock");
    this.savePassphrase({ salt, hash, cost: SCRYPT_COST, failures: 0, lockedUntil: 0 });
  }

  async unlock(text: string, seconds: number): Promise<{ key: string; expiresAt: number }> {
    const stored = this.passphrase;
    if (!stored) throw new AcpmuxError("person.not_enrolled", "No passphrase is set. Run `acpmux person setup` first.");
    const wait = Math.ceil((stored.lockedUntil - Date.now()) / 1000);
    if (wait > 0) throw new AcpmuxError("person.rate_limited", `Too many wrong passphrases. Try again in ${wait} s.`);
    // Counted before the check, so that guesses made in parallel are counted too.
    const failures = stored.failures + 1;
    const lockSeconds = failures < FREE_FAILURES ? 0 : Math.min(5 * 2 ** (failures - FREE_FAILURES), MAX_LOCK_SECONDS);
    this.savePassphrase({ ...stored, failures, lockedUntil: Date.now() + lockSeconds * 1000 });
    const matches = timingSafeEqual(
      await stretch(text, stored.salt, stored.cost),
      Buffer.from(stored.hash, "base64url"),
    );
    if (!matches || this.passphrase?.hash !== stored.hash) {
      throw new AcpmuxError("person.wrong_passphrase", "Wrong passphrase. If it is lost, run `acpmux person reset`.");
    }
    this.savePassphrase({ ...stored, failures: 0, lockedUntil: 0 });
    this.revoke(expired);
    const key = newSecret();
    const expiresAt = Date.now() + seconds * 1000;
    this.save({ hash: hashSecret(key), source: "unlock", expiresAt });
    return { key, expiresAt };
  }

  revoke(matches: (key: Key) => boolean): void {
    for (const key of this.all().filter(matches)) {
      this.keys.delete(key.hash);
      this.table.delete(key.hash);
      this.emit("revoked", key.hash);
    }
  }

  reset(): void {
    this.revoke(() => true);
    this.passphrase = undefined;
    this.meta.delete("passphrase");
  }

  save(key: Key): void {
    this.keys.set(key.hash, key);
    this.table.put(key.hash, key);
  }

  private savePassphrase(passphrase: Passphrase): void {
    this.passphrase = passphrase;
    this.meta.put("passphrase", passphrase);
  }
}

function expired({ expiresAt }: Key): boolean {
  return expiresAt !== null && expiresAt <= Date.now();
}

export function stretch(text: string, salt: string, cost: number): Promise<Buffer> {
  const derive = promisify<string, string, number, ScryptOptions, Buffer>(scrypt);
  return derive(text.normalize("NFKC"), salt, 32, { N: cost, maxmem: 256 * 8 * cost });
}
