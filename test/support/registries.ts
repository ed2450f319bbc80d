/** Registries of a test's own, each with one package, and a small project that needs it. */

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { git, initRepository, writeFiles } from "./git.js";

export const TOKEN = "made-up-token";
const MAVEN_REPOSITORY = "/usr/share/maven-repo";

/** Serves a folder at 127.0.0.2, which a sandbox reaches only through its proxy. `heard` has all that clients sent. */
export async function openRegistry(shop) {
  const folder = shop.folder("registry");
  const seen = [];
  const heard = [];
  const server = createServer(({ url, rawHeaders }, response) => {
    seen.push(url);
    heard.push(url, ...rawHeaders);
    const path = join(folder, new URL(url, "http://registry").pathname.replace(/\/$/, "/index.html"));
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return void response.writeHead(404).end();
    response.writeHead(200, { "content-type": path.endsWith(".html") ? "text/html" : "application/octet-stream" });
    response.end(readFileSync(path));
  });
  await once(server.listen(0, "127.0.0.2"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.2:${server.address().port}`;
  return { folder, seen, heard, host, url: `http://${host}`, signedIn: `http://me:${TOKEN}@${host}` };
}

function pack(shop, top, files, archive) {
  writeFiles(join(shop.folder("packing"), top), files);
  execFileSync("tar", ["-czf", archive, "-C", shop.folder("packing"), top]);
  return readFileSync(archive);
}

function javascript(shop, { folder, url, host }) {
  const manifest = { name: "greeting", version: "1.0.0" };
  const files = { "package.json": JSON.stringify(manifest), "index.js": "module.exports = 'hello';" };
  const tarball = pack(shop, "package", files, join(folder, "greeting-1.0.0.tgz"));
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${url}/greeting-1.0.0.tgz`, integrity } } };
  writeFiles(folder, { greeting: JSON.stringify({ name: "greeting", "dist-tags": { latest: "1.0.0" }, versions }) });
  const dependencies = { greeting: "1.0.0" };
  return {
    integrity,
    dependencies,
    home: { ".npmrc": `registry=${url}/\n//${host}/:_authToken=${TOKEN}\n` },
    project: {
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({
        name: "app",
        dependencies,
        scripts: { test: "node -p \"require('greeting')\"" },
      }),
    },
    use: "node -p \"require('greeting')\"",
    archive: "/greeting-1.0.0.tgz",
  };
}

/** Each has the person's files, the project's, a command that prints `hello` with the package, and its address. */
export const ECOSYSTEMS = {
  npm(shop, registry) {
    const { integrity, dependencies, project, ...rest } = javascript(shop, registry);
    const greeting = { version: "1.0.0", resolved: registry.url + rest.archive, integrity };
    const packages = { "": { name: "app", dependencies }, "node_modules/greeting": greeting };
    return { ...rest, project: { ...project, "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }) } };
  },

  pnpm(shop, registry) {
    const { integrity, project, ...rest } = javascript(shop, registry);
    const installed = join(shop.folder("tools/node_modules"), "pnpm");
    cpSync(join(import.meta.dirname, "../../node_modules/pnpm"), installed, { recursive: true });
    symlinkSync(join(installed, "bin/pnpm.cjs"), join(shop.folder("tools/bin"), "pnpm"));
    shop.env.PATH = `${shop.folder("tools/bin")}:${shop.env.PATH}`;
    const lock = {
      lockfileVersion: "9.0",
      settings: { autoInstallPeers: true, excludeLinksFromLockfile: false },
      importers: { ".": { dependencies: { greeting: { specifier: "1.0.0", version: "1.0.0" } } } },
      packages: { "greeting@1.0.0": { resolution: { integrity, tarball: registry.url + rest.archive } } },
      snapshots: { "greeting@1.0.0": {} },
    };
    return { ...rest, project: { ...project, "pnpm-lock.yaml": JSON.stringify(lock) } };
  },

  pip(shop, { folder, signedIn }) {
    const wheel = "greeting-1.0-py3-none-any.whl";
    const packing = shop.folder("packing");
    writeFiles(packing, {
      "greeting.py": "WORD = 'hello'\n",
      "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
      "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "greeting-1.0.dist-info/RECORD": "",
    });
    execFileSync("python3", ["-m", "zipfile", "-c", join(folder, wheel), ...readdirSync(packing)], { cwd: packing });
    writeFiles(folder, { "simple/greeting/index.html": `<!DOCTYPE html><a href="/${wheel}">${wheel}</a>` });
    return {
      home: { ".config/pip/pip.conf": `[global]\nindex-url = ${signedIn}/simple\ntrusted-host = 127.0.0.2\n` },
      project: {
        ".gitignore": ".venv\n__pycache__\n",
        "requirements.txt": "greeting==1.0\n",
        "test_app.py":
          "import greeting, unittest\nclass T(unittest.TestCase):\n  def test(self): assert greeting.WORD\n",
      },
      use: ".venv/bin/python -c 'import greeting; print(greeting.WORD)'",
      archive: `/${wheel}`,
    };
  },

  /** The index is a git repository, since Debian 12's cargo knows no other kind. */
  cargo(shop, { folder, url, signedIn }) {
    const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
    const files = { "Cargo.toml": manifest("greeting"), "src/lib.rs": 'pub const WORD: &str = "hello";' };
    const crate = pack(shop, "greeting-1.0.0", files, join(folder, "greeting.crate"));
    const cksum = createHash("sha256").update(crate).digest("hex");
    const index = initRepository(shop.folder("registry/index"), {
      "config.json": JSON.stringify({ dl: `${url}/{crate}.crate` }),
      "gr/ee/greeting": JSON.stringify({ name: "greeting", vers: "1.0.0", deps: [], features: {}, cksum }),
    });
    git(index, "update-server-info");
    return {
      home: {
        ".cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "${signedIn}/index/.git"\n[net]\ngit-fetch-with-cli = true\n`,
        ".cargo/credentials.toml": `[registries.ours]\ntoken = "${TOKEN}"\n`,
      },
      project: {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": `${manifest("app")}[dependencies]\ngreeting = "1"\n`,
        "src/main.rs": 'fn main() { println!("{}", greeting::WORD); }',
      },
      use: "cargo run -q",
      archive: "/greeting.crate",
    };
  },

  /** The package is Debian's plugin that copies resources. */
  Maven(_shop, { folder, url }) {
    symlinkSync(MAVEN_REPOSITORY, join(folder, "maven"));
    const plugin = "org/apache/maven/plugins/maven-resources-plugin";
    const version = readdirSync(join(MAVEN_REPOSITORY, plugin)).findLast((name) => /^3\.\d/.test(name));
    return {
      home: {
        ".m2/settings.xml": `<settings><servers><server><id>ours</id><username>me</username><password>${TOKEN}</password></server></servers>
          <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>${url}/maven</url></mirror></mirrors></settings>`,
      },
      project: {
        ".gitignore": "target\n",
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Daether.checksums.algorithms=SHA-1\n",
        "src/main/resources/word": "hello\n",
        "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>app</artifactId>
          <version>1</version><packaging>pom</packaging><build><plugins><plugin><artifactId>maven-resources-plugin</artifactId>
          <version>${version}</version><executions><execution><phase>validate</phase><goals><goal>resources</goal></goals>
          </execution></executions></plugin></plugins></build></project>`,
      },
      use: "cat target/classes/word",
      archive: `/maven/${plugin}/${version}/maven-resources-plugin-${version}.jar`,
    };
  },
};
