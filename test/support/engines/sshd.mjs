import { SshServer } from "../ssh-server.mjs";
import { inScratch, JOB_PATH, processesWhere, quote, signal } from "./scratch.mjs";

/** With `wire`, the line passes through this process, where `server.cut()` and its kin act on it. */
export function startSshd({ uid, wire = false } = {}) {
  return inScratch("sshd", uid, async (scratch) => {
    const { home, user } = scratch;
    // A user such as nobody has no shell to log in with, so root logs in and becomes that user.
    const become = user.uid ? `setpriv --reuid ${user.uid} --regid ${user.gid} --clear-groups` : "";
    const login = scratch.script(
      "login",
      `export HOME=${quote(home)} PATH=${quote(JOB_PATH)}\ncd && exec ${become} sh -c "$SSH_ORIGINAL_COMMAND"`,
    );
    const server = new SshServer();
    await server.start(`ForceCommand exec ${login}\nMaxStartups 1000`).catch(async (error) => {
      await server.close();
      throw error;
    });
    scratch.handOver();
    scratch.handOver(server.folder);

    const jobs = async () => processesWhere("status", (status) => status.includes(`\nPPid:\t${server.process.pid}\n`));
    const kill = async (job) => {
      if (!(await jobs()).includes(job)) throw new Error(`sshd has no session ${job}`);
      signal(job, "SIGTERM");
    };
    return {
      runner: { ssh: "box", args: ["-F", server.config, ...(wire ? [] : ["-p", String(server.port)])] },
      home,
      server,
      jobs,
      kill,
      async close() {
        for (const job of await jobs()) signal(job, "SIGKILL");
        await server.close();
        // sshd sends no signal to the command of a session that has no terminal.
        scratch.endMarked(`HOME=${home}`);
        await scratch.close();
      },
    };
  });
}
