import { onTestFinished } from "vitest";
import { SshServer } from "./ssh-server.mjs";

/** A real sshd that is closed when the test ends. */
export class Sshd extends SshServer {
  start() {
    onTestFinished(() => this.close());
    return super.start();
  }
}
