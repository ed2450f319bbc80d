import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";

/** A real sshd on loopback with keys of its own, behind a wire that the test can cut. */
export class SshServer {
  folder = mkdtempSync(join(tmpdir(), "amx-ssh-"));
  /** An ssh config in which the target `box` leads to it. */
  config = join(this.folder, "ssh_config");
  knownHosts = join(this.folder, "known_hosts");
  /** How many connections have reached it. */
  logins = 0;
  process;
  port;
  up = true;
  deaf = false;
  onLostRequest;
  sockets = new Set();
  wire = createServer((near) => {
    if (!this.up) return void near.destroy();
    this.logins++;
    const far = connect(this.port, "127.0.0.1");
    near.on("data", (bytes) => (this.onLostRequest ? this.onLostRequest() : far.write(bytes)));
    far.on("data", (bytes) => this.deaf || near.write(bytes));
    for (const socket of [near, far]) {
      this.sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [near, far].map((each) => each.destroy()));
    }
  });

  /** `settings` are further lines of sshd_config. */
  async start(settings = "") {
    const file = (name) => join(this.folder, name);
    for (const name of ["host_key", "user_key"])
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(name)]);
    const wirePort = await listen(this.wire);
    writeFileSync(file("banner"), "Authorized use only.\n");
    writeFileSync(
      file("sshd_config"),
      `HostKey ${file("host_key")}
       AuthorizedKeysFile ${file("user_key.pub")}
       Banner ${file("banner")}
       PidFile none
       StrictModes no
       PermitUserRC no
       PasswordAuthentication no
       KbdInteractiveAuthentication no
       SetEnv HOME=${this.folder}
       ${settings}\n`,
    );
    writeFileSync(
      this.config,
      `Host box
         HostName 127.0.0.1
         Port ${wirePort}
         User ${userInfo().username}
         IdentityFile ${file("user_key")}
         IdentitiesOnly yes
         UserKnownHostsFile ${this.knownHosts}
         GlobalKnownHostsFile /dev/null\n`,
    );
    if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
    await this.launch(file("sshd_config"));
    writeFileSync(
      this.knownHosts,
      `[127.0.0.1]:${wirePort},[127.0.0.1]:${this.port} ${readFileSync(file("host_key.pub"), "utf8")}`,
    );
    return this;
  }

  /** sshd cannot choose a port itself, and another test may take a free one before sshd does. */
  async launch(config) {
    this.port = await freePort();
    const address = `ListenAddress=127.0.0.1:${this.port}`;
    this.process = spawn("/usr/sbin/sshd", ["-D", "-e", "-f", config, "-o", address], { env: {} });
    const said = String(await once(this.process.stderr, "data"));
    this.process.stderr.resume();
    if (said.includes("Address already in use")) return this.launch(config);
    if (!said.includes("listening")) throw new Error(`sshd did not start: ${said}`);
  }

  /** From now on, what the far side says is lost on the way. */
  loseReplies() {
    this.deaf = true;
  }

  /** From now on, what the near side says is lost on the way. Resolves at the first loss. */
  loseRequests() {
    return new Promise((resolve) => {
      this.onLostRequest = resolve;
    });
  }

  cut() {
    this.up = false;
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
  }

  mend() {
    this.up = true;
    this.deaf = false;
    this.onLostRequest = undefined;
  }

  async close() {
    this.cut();
    this.wire.close();
    if (this.process?.exitCode === null && this.process.kill()) await once(this.process, "exit");
    rmSync(this.folder, { recursive: true, force: true });
  }
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}
