import { randomBytes, type ScryptOptions, scrypt, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import { AcpmuxError } from "../protocol/errors.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { clock } from "../system/clock.js";
import { seal, unseal } from "./seal.js";

interface Stored {
  salt: string;
  hash: string;
  cost: number;
  failures: number;
  lockedUntil: number;
  /** The vault's key, sealed under the passphrase. Absent until the vault first holds something. */
  vault?: string;
}

const SCRYPT_COST = 2 ** 16;
const FREE_FAILURES = 5;
const MAX_LOCK_SECONDS = 900;

/** The person's passphrase, and the vault that it opens: secrets that the daemon must show, and so cannot hash. */
export class Passphrase {
  private readonly meta: Table<Stored>;
  private stored: Stored | undefined;
  /** In memory only, from the first time that this daemon is given the passphrase. */
  private open: { wrappingKey: Buffer; vaultKey: Buffer } | undefined;

  constructor(store: Store) {
    this.meta = store.table("meta");
    this.stored = this.meta.get("passphrase");
  }

  get isSet(): boolean {
    return this.stored !== undefined;
  }

  /** `assertAllowed` runs again once the slow hashing is done, since an agent may have started meanwhile. */
  async set(text: string, assertAllowed: () => void): Promise<void> {
    assertAllowed();
    const salt = randomBytes(16).toString("base64url");
    const { hash, wrappingKey } = await stretch(text, salt, SCRYPT_COST);
    assertAllowed();
    const kept = this.stored?.vault ? this.opened().vaultKey : undefined;
    const vault = kept && seal(wrappingKey, kept);
    this.save({ salt, hash: hash.toString("base64url"), cost: SCRYPT_COST, failures: 0, lockedUntil: 0, vault });
    this.openVault(wrappingKey);
  }

  async verify(text: string): Promise<void> {
    const { stored } = this;
    if (!stored) throw notEnrolled();
    const wait = Math.ceil((stored.lockedUntil - clock.now()) / 1000);
    if (wait > 0) throw new AcpmuxError("person.rate_limited", `Too many wrong passphrases. Try again in ${wait} s.`);
    // Counted before the check, so that guesses made in parallel are counted too.
    const failures = stored.failures + 1;
    const lockSeconds = failures < FREE_FAILURES ? 0 : Math.min(5 * 2 ** (failures - FREE_FAILURES), MAX_LOCK_SECONDS);
    this.save({ ...stored, failures, lockedUntil: clock.now() + lockSeconds * 1000 });
    const { hash, wrappingKey } = await stretch(text, stored.salt, stored.cost);
    if (!timingSafeEqual(hash, Buffer.from(stored.hash, "base64url")) || this.stored?.hash !== stored.hash) {
      throw new AcpmuxError("person.wrong_passphrase", "Wrong passphrase. If it is lost, run `acpmux person reset`.");
    }
    this.save({ ...this.stored, failures: 0, lockedUntil: 0 });
    this.openVault(wrappingKey);
  }

  assertOpen(): void {
    this.opened();
  }

  seal(secret: string): string {
    const { wrappingKey, vaultKey } = this.opened();
    if (this.stored && !this.stored.vault) this.save({ ...this.stored, vault: seal(wrappingKey, vaultKey) });
    return seal(vaultKey, Buffer.from(secret));
  }

  /** Undefined if it was sealed before the passphrase was reset. */
  unseal(sealed: string): string | undefined {
    return unseal(this.opened().vaultKey, sealed)?.toString();
  }

  reset(): void {
    this.stored = undefined;
    this.open = undefined;
    this.meta.delete("passphrase");
  }

  private opened(): { wrappingKey: Buffer; vaultKey: Buffer } {
    if (this.open) return this.open;
    if (!this.stored) throw notEnrolled();
    throw new AcpmuxError(
      "host.locked",
      "Hosts' keys are sealed under the passphrase, which this daemon has not been given yet. Run `acpmux unlock`.",
    );
  }

  private openVault(wrappingKey: Buffer): void {
    const vault = this.stored?.vault;
    this.open = { wrappingKey, vaultKey: (vault && unseal(wrappingKey, vault)) || randomBytes(32) };
  }

  private save(stored: Stored): void {
    this.stored = stored;
    this.meta.put("passphrase", stored);
  }
}

function notEnrolled(): AcpmuxError {
  return new AcpmuxError("person.not_enrolled", "No passphrase is set. Run `acpmux person setup` first.");
}

/** The hash is stored, to check the passphrase by. The wrapping key never is. */
async function stretch(text: string, salt: string, cost: number): Promise<{ hash: Buffer; wrappingKey: Buffer }> {
  const derive = promisify<string, string, number, ScryptOptions, Buffer>(scrypt);
  const bytes = await derive(text.normalize("NFKC"), salt, 64, { N: cost, maxmem: 256 * 8 * cost });
  return { hash: bytes.subarray(0, 32), wrappingKey: bytes.subarray(32) };
}
