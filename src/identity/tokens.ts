import { createHash, randomBytes } from "node:crypto";

/** The prefix lets the masking rules recognize one of ours. */
export function newSecret(): string {
  return `amx_${randomBytes(32).toString("base64url")}`;
}

export function hashSecret(secret: string): string {
  return createHash("sha256").update(secret).digest("base64url");
}

/** Short enough to type. */
export function newId(prefix: string): string {
  return `${prefix}${randomBytes(6).toString("hex")}`;
}
