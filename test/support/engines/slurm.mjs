import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { inScratch, JOB_PATH, lines, quote } from "./scratch.mjs";

const NODES = ["n1", "n2"];

/**
 * Two nodes that together run `slots` jobs at once. They have a network and process ids of their own, so a job cannot
 * reach this machine's loopback, and none outlives `close`. `queued()` lists the jobs that wait.
 */
export function startSlurm({ uid, slots = 2 } = {}) {
  if (!Number.isInteger(slots) || slots < NODES.length) throw new Error("each of the two nodes needs a slot");
  return inScratch("slurm", uid, async (scratch) => {
    const isRoot = scratch.uid === 0;
    const config = scratch.write("slurm.conf", configuration(scratch, slots));
    const key = scratch.write("munge.key", randomBytes(128), 0o600);
    // bubblewrap refuses to start with the capabilities that set the network up.
    const plain = isRoot ? "" : "setpriv --inh-caps -all --ambient-caps -all";
    const ownUser = isRoot ? [] : ["--map-current-user", "--keep-caps"];
    const pid = await scratch.hold(
      [...ownUser, "--net", "--uts", "--pid", "--fork", "--mount-proc"],
      `hostname localhost
       ip link set lo up
       # Name look-ups fail while 127.0.0.1 is the only address.
       ip address add 127.0.0.2/8 dev lo
       export SLURM_CONF=${quote(config)}
       ${plain} munged --force --key-file ${quote(key)} --socket "$PWD/munge.socket" --pid-file "$PWD/munge.pid" \
         --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
       ${plain} slurmctld -D >slurmctld.log 2>&1 &
       for node in ${NODES.join(" ")}; do ${plain} slurmd -D -N $node >$node.log 2>&1 & done
       tries=0
       until [ "$(sinfo -h -N -t idle -o %T | grep -cx idle)" = ${NODES.length} ]; do
         [ $((tries += 1)) -lt 300 ] || { tail ./*.log >&2; exit 1; }
         sleep 0.1
       done`,
    );
    // srun hands its environment and its folder to the job. Here those are a scratch home's, as on another machine.
    const client = (name) =>
      scratch.script(
        name,
        `export SLURM_CONF=${quote(config)} HOME=${quote(scratch.home)} PATH=${quote(JOB_PATH)}
cd && exec nsenter -t ${pid} ${isRoot ? "" : "--user --preserve-credentials"} --net --uts /usr/bin/${name} "$@"`,
      );
    const [srun, squeue, scancel] = ["srun", "squeue", "scancel"].map(client);
    const list = async (...filter) => lines(await scratch.run(squeue, "-h", "-o", "%i", "-S", "i", ...filter));
    return {
      runner: { command: [srun, "-u"] },
      home: scratch.home,
      jobs: () => list(),
      queued: () => list("-t", "pending"),
      kill: async (job) => void (await scratch.run(scancel, job)),
      async close() {
        scratch.endMarked(`SLURM_CONF=${config}`);
        await scratch.close();
      },
    };
  });
}

function configuration(scratch, slots) {
  const user = execFileSync("id", ["-nu", String(scratch.uid)], { encoding: "utf8" }).trim();
  const share = (index) => Math.floor((slots + index) / NODES.length);
  for (const node of NODES) scratch.folder(`spool-${node}`);
  return `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=${user}
SlurmdUser=${user}
AuthInfo=socket=${scratch.path("munge.socket")}
StateSaveLocation=${scratch.folder("state")}
SlurmdSpoolDir=${scratch.path("spool-%n")}
SlurmctldPidFile=${scratch.path("slurmctld.pid")}
SlurmdPidFile=${scratch.path("%n.pid")}
# None of these three uses cgroups.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
${NODES.map((node, index) => `NodeName=${node} NodeHostname=localhost NodeAddr=127.0.0.1 Port=${7001 + index} CPUs=${share(index)}`).join("\n")}
PartitionName=all Nodes=ALL Default=YES State=UP
`;
}
