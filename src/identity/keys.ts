import { EventEmitter } from "node:events";
import type { Device } from "../protocol/rows.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { clock } from "../system/clock.js";
import { Passphrase } from "./passphrase.js";
import { hashSecret, newSecret } from "./tokens.js";

export interface Key {
  hash: string;
  source: "launch" | "unlock" | "pairing";
  expiresAt: number | null;
  device?: Device;
}

/** The person's keys, and those of what they paired. Only hashes are kept. */
export class Keys extends EventEmitter<{ revoked: [hash: string] }> {
  readonly passphrase: Passphrase;
  private readonly table: Table<Key>;
  private readonly keys: Map<string, Key>;

  constructor(store: Store) {
    super();
    this.setMaxListeners(0);
    this.table = store.table("keys");
    this.keys = new Map(this.table.load().map((key) => [key.hash, key]));
    this.passphrase = new Passphrase(store);
  }

  get enrolled(): boolean {
    return this.passphrase.isSet || this.all().some(({ source }) => source !== "unlock");
  }

  all(): Key[] {
    return [...this.keys.values()];
  }

  find(hash: string): Key | undefined {
    const key = this.keys.get(hash);
    return key && !expired(key) ? key : undefined;
  }

  /** The launch key lasts until another launch brings one, so that a daemon started on demand still knows its launcher. */
  setLaunchKey(secret: string): void {
    this.revoke(({ source }) => source === "launch");
    this.save({ hash: hashSecret(secret), source: "launch", expiresAt: null });
  }

  async setPassphrase(text: string, assertAllowed: () => void): Promise<void> {
    await this.passphrase.set(text, assertAllowed);
    this.revoke(({ source }) => source === "unlock");
  }

  async unlock(text: string, seconds: number): Promise<{ key: string; expiresAt: number }> {
    await this.passphrase.verify(text);
    this.revoke(expired);
    const key = newSecret();
    const expiresAt = clock.now() + seconds * 1000;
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
    this.passphrase.reset();
  }

  save(key: Key): void {
    this.keys.set(key.hash, key);
    this.table.put(key.hash, key);
  }
}

function expired({ expiresAt }: Key): boolean {
  return expiresAt !== null && expiresAt <= clock.now();
}
