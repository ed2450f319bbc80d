/** What a sandbox gets of the person's settings for package managers. */
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageProvision, packageVariables } from "../../src/sandbox/package-managers/index.js";
import { writeFiles } from "../support/git.js";

function contextWith(files, env = () => ({}), variables = []) {
  const top = mkdtempSync(join(tmpdir(), "amx-"));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const [HOME, home, cache] = ["user", "home", "cache"].map((name) => join(top, name));
  for (const folder of [HOME, home, cache]) mkdirSync(folder);
  writeFiles(HOME, files);
  const withoutSystem = { npm_config_globalconfig: join(top, "none"), GIT_CONFIG_NOSYSTEM: "1" };
  const outer = { HOME, PATH: "/usr/bin:/bin", ...withoutSystem, ...env(HOME) };
  return { env: outer, home, cache, project: top, root: top, hosts: [], variables };
}

const SIGNED_IN = "https://me:SECRET@mirror.test/a";
const SETTINGS = {
  ".npmrc": `@ours:registry=${SIGNED_IN}\n//mirror.test/:_authToken=SECRET\n`,
  ".yarnrc": `registry "${SIGNED_IN}"\n`,
  ".yarnrc.yml": `npmScopes:\n  ours:\n    npmRegistryServer: https://mirror.test/a\n    npmAuthToken: SECRET\n`,
  ".config/pip/pip.conf": `[global]\nextra-index-url:\n  https://other.test/\n  ${SIGNED_IN}\n`,
  ".config/uv/uv.toml": `[[index]]\nurl = "https://mirror.test/a?key=SECRET"\n`,
  ".cargo/config.toml": `[registries.ours]\nindex = "sparse+https://mirror.test/a"\ntoken = "SECRET"\n`,
  ".config/go/env": `GOPROXY=https://other.test,${SIGNED_IN},direct\n`,
  ".m2/settings.xml": `<settings>\n<mirrors><mirror><url>${SIGNED_IN}</url></mirror></mirrors></settings>\n`,
  ".gitconfig": `[url "${SIGNED_IN}"]\ninsteadOf = git@mirror.test:\n[http]\nextraHeader = SECRET\n`,
};

test.each(Object.entries(SETTINGS))("%s gives its registry and names its credential, with a BOM too", (path, text) => {
  for (const written of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`]) {
    const { files, leftOut } = packageProvision(contextWith({ [path]: written }));
    expect(files[path]).toContain("https://mirror.test/a");
    expect(JSON.stringify([files, leftOut])).not.toMatch(/SECRET|\\r/);
    expect(leftOut).toEqual([expect.stringContaining("the credentials in")]);
  }
});

test.each([".cargo/config.toml", ".m2/settings.xml", ".yarnrc.yml", ".gitconfig"])("a broken %s is named", (path) => {
  const { files, leftOut } = packageProvision(contextWith({ [path]: "[SECRET: <\n" }));
  expect(leftOut).toEqual([expect.stringContaining("cannot be read or parsed")]);
  expect(JSON.stringify([files, leftOut])).not.toContain("SECRET");
});

test.each(["https://me:SE/CRET@mirror.test/", "me:SECRET@mirror.test", `https://mirror.test/\${NPM_TOKEN}/`])(
  "the address %s is left out whole",
  (address) => {
    const context = contextWith({ ".npmrc": `registry=${address}\n` }, () => ({ NPM_TOKEN: "SECRET" }));
    const { files, leftOut } = packageProvision(context);
    expect([files[".npmrc"], leftOut[0]]).toEqual(["", expect.stringContaining("an address in ~/.npmrc")]);
  },
);

test("mise keeps only its tools", () => {
  const path = ".config/mise/config.toml";
  const text = '[env]\nA = "SECRET"\n[tools]\nnode = "22"\ngo = { version = "1", install_env = { A = "SECRET" } }\n';
  expect(packageProvision(contextWith({ [path]: text })).files[path]).toBe('[tools]\nnode = "22"\ngo = "1"\n');
});

test("variables carry over, and one that names a folder only where the sandbox is shown it", () => {
  const context = contextWith({ "jdk/release": "" }, (home) => ({
    JAVA_HOME: join(home, "jdk"),
    GOROOT: home,
    PIP_INDEX_URL: SIGNED_IN,
    CARGO_REGISTRY_TOKEN: "SECRET",
  }));
  expect(packageVariables(context)).not.toHaveProperty("JAVA_HOME");
  const { files, read } = packageProvision(context);
  writeFiles(context.home, files);
  const variables = packageVariables(context);
  expect(read).toEqual([context.env.JAVA_HOME]);
  expect(variables).toMatchObject({ JAVA_HOME: context.env.JAVA_HOME, PIP_INDEX_URL: "https://mirror.test/a" });
  expect(JSON.stringify(variables)).not.toMatch(/SECRET|GOROOT/);
});

test("a variable that sandbox.env lets in is not overwritten", () => {
  const env = () => ({ PIP_INDEX_URL: SIGNED_IN, NODE_OPTIONS: "--no-warnings" });
  const variables = packageVariables(contextWith({}, env, ["PIP_*", "NODE_OPTIONS"]));
  expect(variables).not.toHaveProperty("PIP_INDEX_URL");
  expect(variables.NODE_OPTIONS).toMatch(/^--no-warnings --require /);
});
