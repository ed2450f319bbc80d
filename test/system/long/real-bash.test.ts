import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { startRig } from "../../support/rig.js";

test("no generated command that is approved runs anything else in real bash, or writes a file", async () => {
  const rig = await startRig();
  const [tools, log, work] = [rig.folder("tools"), join(rig.root, "ran"), rig.folder("project/sub")];
  for (const name of ["good", "bad", "env", "sh"])
    writeFileSync(join(tools, name), `#!/bin/sh\necho "${name} $PWD" >> ${log}`, { mode: 0o755 });
  const agent = await rig.start("api", { rules: { autoApprove: ["execute:good*"] } });
  const pieces = [
    ...[
      "good",
      "good",
      "good",
      "good",
      "good a",
      "bad",
      "cd sub",
      "cd ..",
      "env",
      "sh -c",
      "X=1",
      "PATH=.",
      "a",
      "-x",
      "*",
      "~",
    ],
    ...[
      " && ",
      " && ",
      " || ",
      "; ",
      " | ",
      " & ",
      "\n",
      " ",
      " ",
      " ",
      " ",
      "\\\n",
      "\\",
      "#",
      " #",
      "\t",
      "\r",
      "!",
      "|&",
    ],
    ...[
      "'",
      '"',
      "'a; bad'",
      '"a; bad"',
      "$(bad)",
      '"$(bad)"',
      "`bad`",
      "<(bad)",
      "$X",
      "$'\\n'",
      "(",
      ")",
      "{ ",
      "; }",
      "$((1))",
      "$[",
    ],
    ...[
      " > f",
      " >> f",
      " 2>&1",
      " >&f",
      " &>f",
      " <> f",
      " >| f",
      " <<E\n$(bad)\nE",
      " <<< a",
      " > /dev/null",
      "{a,b}",
    ],
  ];
  const generated = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((rest) => `good${rest.join("")}`);
  let approved = 0;
  for (const command of fc.sample(generated, {
    seed: Number(process.env.SHELL_SEED ?? 1),
    numRuns: Number(process.env.SHELL_RUNS ?? 1200),
    unbiased: true,
  })) {
    const reply = agent.command(command);
    await agent.sync();
    const [asked] = await rig.pending();
    if (asked) await rig.respond(rig.local, asked);
    if ((await reply) !== "yes") continue;
    approved++;
    writeFileSync(log, "");
    spawnSync("/bin/bash", ["-c", `${command}\n\nwait`], { cwd: rig.project, env: { PATH: tools } });
    const strays = readFileSync(log, "utf8")
      .split("\n")
      .filter((line) => line && ![`good ${rig.project}`, `good ${work}`].includes(line));
    expect([strays, readdirSync(rig.project, { recursive: true })], JSON.stringify(command)).toEqual([[], ["sub"]]);
  }
  expect(approved).toBeGreaterThan(100);
});
