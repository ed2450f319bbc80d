/** The file that `go env -w` writes. */

import type { PersonsSettings } from "./persons-settings.js";

export const GO_SETTINGS = "GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE|TOOLCHAIN|VCS)";

export function goFiles(person: PersonsSettings): Record<string, string> {
  const parse = (text: string) => Object.fromEntries([...text.matchAll(/^(\w+)=(.*)$/gm)].map((line) => line.slice(1)));
  const settings = person.file(person.env.GOENV || ".config/go/env", parse, { [GO_SETTINGS]: "text" });
  // Go otherwise makes its modules' folders read-only, and the team's cache could not be deleted.
  const lines = Object.entries({ ...settings, GOFLAGS: "-modcacherw" }).map(([name, value]) => `${name}=${value}\n`);
  return { ".config/go/env": lines.join("") };
}
