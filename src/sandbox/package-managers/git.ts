/** Git's settings for reaching a host: rewritten addresses and certificates. */

import { spawnSync } from "node:child_process";
import { findProgram } from "../../system/programs.js";
import type { PersonsSettings } from "./persons-settings.js";

const SOURCE = "your git settings";

export function gitFiles(person: PersonsSettings): Record<string, string> {
  const program = findProgram("git", person.env, "/");
  if (!program) return {};
  // Git itself reads them, since it alone knows every file and include.
  const { status, stdout } = spawnSync(program, ["config", "--null", "--list", "--show-scope"], {
    cwd: "/",
    env: person.env,
    encoding: "utf8",
    timeout: 5000,
  });
  if (status !== 0) {
    person.leftOut.add(`${SOURCE} (they cannot be read or parsed)`);
    return {};
  }
  const sections = [...stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g)].map(([, origin, entry = ""]) => {
    const [, section, scope, name = "", value = ""] = /^(\w+)\.(?:(.*)\.)?(\w+)\n(.*)$/.exec(entry) ?? [];
    // Many systems come with a credential helper, which is nothing that the person has set up and would miss.
    if (section === "credential" && origin === "system") return undefined;
    if (section === "credential" || (section === "http" && /^(extraheader|cookiefile|sslkey)$/.test(name)))
      return person.dropCredential(SOURCE);
    if (section === "url" && name === "insteadof" && scope) {
      if (/^https?:\/\//.test(scope)) return write(section, scope, name, addressIn(value));
      person.leftOut.add("a url.insteadOf of git's (only http and https lead out of a sandbox)");
    }
    if (section !== "http") return undefined;
    if (/^sslca(info|path)$/.test(name)) return write(section, scope, name, person.show(SOURCE, value));
    return /^(sslverify|version)$/.test(name) ? write(section, scope, name, value) : undefined;
  });
  return { ".gitconfig": sections.join("") };

  /** The user in `ssh://git@host/` is a part of what is matched, and no secret. */
  function addressIn(prefix: string): string | undefined {
    return /^(ssh:\/\/[\w.-]+@|[a-z]+:\/\/$)/.test(prefix) ? prefix : person.withoutCredentials(SOURCE, prefix);
  }

  function write(section: string, scope: string | undefined, name: string, value?: string): string | undefined {
    const address = scope && addressIn(scope);
    if (value === undefined || (scope && !address)) return undefined;
    return `[${section}${address ? ` ${JSON.stringify(address)}` : ""}]\n${name} = ${JSON.stringify(value)}\n`;
  }
}
