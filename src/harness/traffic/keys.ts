/** Finds the secrets in a harness's settings. */

import type { ModelRoute } from "../family.js";

const SECRET_HEADER = /auth|key|token|secret/i;

export function present(...values: unknown[]): string[] {
  return [...new Set(values.flat().filter((value): value is string => typeof value === "string" && value !== ""))];
}

/** Headers that one variable lists, each as `name: value`. */
export function headersIn(text: string | undefined, separator: RegExp): [string, string][] {
  return (text ?? "").split(separator).map((line) => {
    const [name = "", ...value] = line.split(":");
    return [name.trim(), value.join(":").trim()];
  });
}

/** A route's keys, with those that the person's own headers carry, such as a gateway's. */
export function keysOf(keys: unknown[], headers: [string, unknown][]): Pick<ModelRoute, "keys" | "keyHeaders"> {
  const secret = headers.filter(([name, value]) => SECRET_HEADER.test(name) && typeof value === "string");
  return {
    keys: present(...keys, ...secret.map(([, value]) => String(value).replace(/^(Bearer|Basic) +/i, ""))),
    keyHeaders: present(secret.map(([name]) => name.toLowerCase())),
  };
}

export function signInOf(access: string | undefined, ...others: unknown[]): ModelRoute["signIn"] {
  return access ? { access, others: present(...others) } : undefined;
}

/** A harness reads the claims of an identity token, which is worthless once its signature is gone. */
export function signatureOf(token: string | undefined): string | undefined {
  return token?.split(".").at(-1);
}
