import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { join, resolve } from "node:path";
import { writeFiles } from "../../support/git.js";
import { projectFile, Workshop } from "../../support/workshop.js";

export const KINDS = { worktree: { worktree: true, policy: "approve-all" }, sandbox: { sandbox: true } };

/** The ways to clone, of which a repository has one. */
export const CLONES = {
  plain: 'git clone -q "file://$ROOT/origin" .',
  shallow: 'git clone -q --depth 2 "file://$ROOT/origin" .',
  sparse: 'git clone -q --sparse "file://$ROOT/origin" .; git sparse-checkout set src vault',
  blobless: 'git clone -q --sparse --filter=blob:none "file://$ROOT/origin" .; git sparse-checkout set src vault',
  shared: 'git clone -q --shared "$ROOT/origin" .',
};

const ROT13 = `for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
git config filter.rot.required true`;
const CHECK_OUT_AGAIN = "git ls-files -z src vault | xargs -0 rm -f; git checkout -q -- src vault";

/** What a repository can have besides: how its `origin` gets that, what every `clone` then needs, and what is checked. */
export const TRAITS = {
  filter: {
    origin: `${ROT13}; echo '*.rot filter=rot' >>.gitattributes`,
    clone: `${ROT13}; ${CHECK_OUT_AGAIN}`,
  },
  crypt: {
    origin: `git-crypt init; git-crypt export-key "$ROOT/crypt-key"; echo '*.key filter=git-crypt diff=git-crypt' >>.gitattributes`,
    clone: 'git-crypt unlock "$ROOT/crypt-key"',
  },
  submodule: {
    origin: `git init -q "$ROOT/library"
(cd "$ROOT/library"; for version in 1 2; do echo $version >version; git add .; git commit -qm $version; git tag v$version; done)
git submodule add -q "$ROOT/library" lib; git -C lib checkout -q v1; echo 1 >wanted-version`,
    clone: "git submodule update -q --init",
  },
  signed: {
    origin: `ssh-keygen -q -t ed25519 -N '' -f "$ROOT/signing-key"
echo "test@example.com $(cat "$ROOT/signing-key.pub")" >"$ROOT/signers"`,
    clone: `git config gpg.format ssh; git config user.signingKey "$ROOT/signing-key"; git config commit.gpgSign true
git config gpg.ssh.allowedSignersFile "$ROOT/signers"`,
  },
  sha256: {},
  autocrlf: { clone: `git config core.autocrlf true; ${CHECK_OUT_AGAIN}` },
};

export const CHECK = [
  "test ! -e src/broken",
  "{ test ! -e src/needs-last || test -e last.txt; }",
  "grep -q password vault/old.rot",
  "grep -q password vault/old.key",
  '{ test ! -e wanted-version || grep -q "$(tr -dc 0-9 <wanted-version)" lib/version; }',
].join(" && ");

const NAMES = ["edit", "delete", "rename", "mode", "file", "folder/inner", "assumed", "skipped", "persons"];
const linesOf = (name) => Array.from({ length: 12 }, (_, line) => `${name} ${line}\n`).join("");
const FILES = {
  ...Object.fromEntries(NAMES.map((name) => [`src/${name}`, linesOf(name)])),
  "far/away.txt": "outside a sparse checkout\n",
  "vault/old.rot": "password one\n",
  "vault/old.key": "password two\n",
  ".gitignore": "*.log\n",
};

/** A workshop whose project is a clone of a given shape. Everything in it runs the git in `TEST_GIT_BIN`, if that is set. */
export class ShapedWorkshop extends Workshop {
  traits = [];
  private gate = join(this.folder("signals"), "gate");

  async openAs(clone = "plain", traits = []) {
    const { TEST_GIT_BIN } = process.env;
    if (TEST_GIT_BIN) this.env.PATH = `${resolve(TEST_GIT_BIN)}:${this.env.PATH}`;
    this.traits = traits;
    this.prepare({ config: { sandbox: { read: [this.folder("signals")] } } });
    const origin = this.folder("origin");
    const check = `{ test ! -e ${this.gate} || cat ${this.gate}; } && ${CHECK}`;
    writeFiles(origin, { ...FILES, ...projectFile({ setup: "true", check }) });
    this.run(
      origin,
      `git config --global protocol.file.allow always; git config --global init.defaultBranch main
      export GIT_DEFAULT_HASH=${traits.includes("sha256") ? "sha256" : "sha1"}
      git init -q; git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
      ${this.stepsFor("origin")}
      git add -A; git commit -qm First; git commit -q --allow-empty -m Second
      echo last >last.txt; git add -A; git commit -qm Last`,
    );
    rmSync(this.project, { recursive: true });
    this.clone("project", CLONES[clone]);
    await this.launch();
    return this;
  }

  clone(name, command = CLONES.plain) {
    this.run(this.folder(name), `${command}\n${this.stepsFor("clone")}`);
    return this.folder(name);
  }

  /** Runs a script as the person. */
  attempt(cwd, script) {
    return spawnSync("bash", ["-ec", script], { cwd, env: { ...this.env, ROOT: this.root }, encoding: "utf8" });
  }

  run(cwd, script) {
    const { status, stdout, stderr } = this.attempt(cwd, script);
    if (status !== 0) throw new Error(`${script}\nfailed in ${cwd}: ${stdout}${stderr}`);
    return stdout.trimEnd();
  }

  inProject(script) {
    return this.run(this.project, script);
  }

  /** Starts the session `api`, and resolves with the path of its checkout. */
  async start(kind, script = "true") {
    const { worktree } = await this.worker("api", "true", KINDS[kind]);
    await this.work(script);
    return worktree.path;
  }

  /** Runs a script as that session's agent, and rejects if it fails. */
  async work(script) {
    const said = await this.sh("api", `set -e\n${script}\necho finished`);
    if (!said.endsWith("finished")) throw new Error(`${script}\nfailed in the worker: ${said}`);
    return said.slice(0, -"finished".length).trim();
  }

  diff() {
    return this.person.call("_acpmux/diff", { sessionId: "api" });
  }

  /** Lands, and calls `act` while the first check waits at a named pipe. If there is no check, it is called afterwards. */
  async landWhile(act, order = {}) {
    this.run(this.root, `mkfifo ${this.gate}`);
    const opening = open(this.gate, "w");
    const outcome = this.outcomeOfLand(order);
    await Promise.race([opening, outcome]);
    const reader = openSync(this.gate, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = await opening;
    try {
      rmSync(this.gate);
      act();
    } finally {
      closeSync(reader);
      await writer.close();
    }
    return outcome;
  }

  outcomeOfLand(order = {}) {
    return this.land("api", order).then(
      (landed) => ({ landed }),
      ({ reason, message }) => ({ reason, message }),
    );
  }

  private stepsFor(place) {
    return Object.entries(TRAITS)
      .flatMap(([name, steps]) => (this.traits.includes(name) && steps[place]) || [])
      .join("\n");
  }
}

export const openShaped = (clone?, traits?) => new ShapedWorkshop().openAs(clone, traits);
