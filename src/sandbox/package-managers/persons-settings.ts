/** Takes from the person's settings what an allow-list names, and keeps account of the rest. */

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isWithin } from "../../protocol/paths.js";
import { userHomeOf } from "../../system/home.js";
import { usersPath } from "../own-home.js";

/**
 * An allow-list. Its keys are regular expressions for whole names, in any case. A `path` names a file or a folder that
 * the sandbox is then shown. A list has the shape of its items.
 */
export type Shape = "text" | "path" | { [names: string]: Shape };
export type Table = Record<string, unknown>;

const CREDENTIAL = /token|passw|passphrase|secret|auth(?!or\b|or[-_.])|credential|key(file)?$|header|client.cert/i;
const ADDRESS = /[a-z][a-z\d+.-]*:\/\/(?:(?![,|][a-z]+(?::\/\/|$|[,|]))\S)*/gi;

export function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export class PersonsSettings {
  readonly read = new Set<string>();
  readonly leftOut = new Set<string>();
  private readonly userHome: string;

  constructor(readonly env: Record<string, string>) {
    this.userHome = userHomeOf(env);
  }

  /** Where the person keeps what a fresh home has at `path`. An absolute path is itself. */
  locate(path: string): string {
    return isAbsolute(path) ? path : usersPath(path, this.env);
  }

  /** Empty if there is no such file, or if it cannot be read, which is then named. */
  file(path: string, parse: (text: string) => unknown, shape: Shape): Table {
    const file = this.locate(path);
    if (!existsSync(file)) return {};
    const source = isWithin(file, this.userHome) ? `~${file.slice(this.userHome.length)}` : file;
    try {
      const text = readFileSync(file, "utf8").replace(/^\uFEFF/, "");
      return this.take(source, parse(text.replace(/\r\n/g, "\n")), shape);
    } catch {
      // A parser's message quotes the file, and so may quote a token.
      this.leftOut.add(`${source} (it cannot be read or parsed)`);
      return {};
    }
  }

  take(source: string, value: unknown, shape: Shape): Table {
    const kept = this.filter(source, value, shape);
    return isTable(kept) ? kept : {};
  }

  dropCredential(source: string): undefined {
    this.leftOut.add(`the credentials in ${source} (a sandbox reaches registries without them)`);
  }

  /** The text with no user, password or query in any address. Undefined if they cannot be told from the rest. */
  withoutCredentials(source: string, text: string): string | undefined {
    const strip = (address: string) => address.replace(/:\/\/[^/]*@/, "://").replace(/\?.*/, "");
    const expanded = text
      .replace(/\$\{(?:env\.)?(\w+)\}/g, (all, name) => (CREDENTIAL.test(name) ? all : (this.env[name] ?? all)))
      .trim();
    const clean = expanded.replace(ADDRESS, strip);
    const isGarbled = (address: string) => !URL.canParse(address) || /:\/\/.*[^/]@/.test(address);
    if (clean.includes("${") || clean.match(ADDRESS)?.some(isGarbled) || /(^|[,|\s])[^\s/:]+:[^\s/]+@/.test(clean)) {
      this.leftOut.add(`an address in ${source} (it is malformed, or may hold a credential)`);
      return undefined;
    }
    if (clean !== expanded) this.dropCredential(source);
    return clean;
  }

  /** Lets the sandbox read a path, unless that would show the whole home. */
  show(source: string, written: string): string | undefined {
    const path = written.replace(/^(~|\$\{HOME\})(?=\/)/, this.userHome);
    if (isAbsolute(path) && existsSync(path) && !isWithin(this.userHome, realpathSync(path))) {
      this.read.add(resolve(path));
      return path;
    }
    this.leftOut.add(`${written} in ${source} (it is missing, is no full path, or holds your home)`);
    return undefined;
  }

  private filter(source: string, value: unknown, shape: Shape): unknown {
    if (Array.isArray(value)) return value.flatMap((item) => this.filter(source, item, shape) ?? []);
    if (typeof shape === "string") {
      if (typeof value !== "string") return typeof value === "object" ? undefined : value;
      if (value === "") return undefined;
      return shape === "path" ? this.show(source, value) : this.withoutCredentials(source, value);
    }
    if (!isTable(value)) return undefined;
    const entries = Object.entries(value).flatMap(([name, item]) => {
      const inner = Object.entries(shape).find(([names]) => new RegExp(`^(?:${names})$`, "i").test(name))?.[1];
      if (!inner && namesCredential({ [name]: item })) this.dropCredential(source);
      const kept = inner && this.filter(source, item, inner);
      return kept === undefined ? [] : [[name, kept]];
    });
    return Object.fromEntries(entries);
  }
}

function namesCredential(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([name, item]) => CREDENTIAL.test(name) || namesCredential(item));
}
