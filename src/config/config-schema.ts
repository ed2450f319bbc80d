import { z } from "zod";
import { BUILT_IN_FAMILIES } from "../harness/families.js";
import { AcpmuxError } from "../protocol/errors.js";
import { grantedHost, grantedPath, workFields } from "../protocol/methods/work-fields.js";
import { policy } from "../protocol/rows.js";
import { parseSettings } from "../protocol/settings-file.js";
import { didYouMean, exactObject, validate } from "../protocol/validate.js";
import { runner, runnerName } from "./runners.js";

const word = z.string().min(1);
const argv = z.array(z.string(), 'expected a list such as ["my-agent", "--acp"]').min(1);
const modeList = z.array(word).default([]);
const seconds = z.number().positive().max(2_000_000);
const startDefaults = { model: word.optional(), policy: policy.optional(), mode: word.optional() };
const named = <Entry extends z.ZodType>(entry: Entry) =>
  z
    .record(z.string(), entry)
    .default({})
    .transform((entries) => new Map(Object.entries(entries)));

const configSchema = exactObject({
  $schema: z.string().optional(),
  defaultHarness: word.optional(),
  permissionPolicy: policy.default("ask"),
  harnesses: named(
    exactObject({ argv: argv.optional(), family: word.optional(), env: z.record(z.string(), z.string()).default({}) }),
  ),
  families: named(
    exactObject({
      modes: exactObject({
        asking: modeList,
        edits: modeList,
        auto: modeList,
        full: modeList,
        toggles: modeList,
      }).optional(),
      settingsFiles: z.array(word).default([]),
      shellMarkers: z.array(word).default([]),
    }),
  ),
  defaults: named(exactObject(startDefaults)),
  presets: named(exactObject({ harness: word.optional(), ...startDefaults, ...workFields })),
  sandbox: exactObject({
    read: z.array(grantedPath).default([]),
    hosts: z.array(grantedHost).default([]),
    env: z.array(z.string().regex(/^\w+\*?$/, "give a variable's name, which may end in *")).default([]),
  }).prefault({}),
  runners: named(runner),
  prices: named(
    exactObject({ input: z.number().min(0), cached: z.number().min(0).optional(), output: z.number().min(0) }),
  ),
  notifyCommand: z
    .array(z.string().regex(/^[^\0]*$/), 'expected a program and its arguments, such as ["/path/to/script"]')
    .min(1)
    .optional(),
  timeouts: exactObject({
    startSeconds: seconds.default(60),
    modeSeconds: seconds.default(10),
    cancelSeconds: seconds.default(5),
    stalledSeconds: seconds.default(300),
    idleSeconds: seconds.default(1800),
    setupSeconds: seconds.default(900),
    checkSeconds: seconds.default(1800),
    networkSeconds: seconds.default(120),
    runnerSeconds: seconds.default(60),
    checkpointSeconds: seconds.default(180),
  }).prefault({}),
});

export type Config = z.infer<typeof configSchema>;

export function parseConfig(text: string, path: string): Config {
  const config = validate(configSchema, parseSettings(text, path), "config.invalid", `Fix ${path}`);
  assertNamesKnown(config, path);
  return config;
}

/** A default under a misspelt name would be passed over without a word, and may be what keeps a harness narrow. */
function assertNamesKnown({ defaultHarness, harnesses, defaults, presets, runners }: Config, path: string): void {
  const harnessNames = [...harnesses.keys(), ...BUILT_IN_FAMILIES.map(({ name }) => name)];
  const familyNames = [...harnesses.values()].flatMap(({ family }) => family ?? []);
  const check = (field: string, name: string | undefined, known: string[]) => {
    if (name === undefined || known.includes(name)) return;
    const hint = didYouMean(name, known) || ` Choose from ${[...new Set(known)].join(", ")}.`;
    throw new AcpmuxError("config.invalid", `Fix ${path}: ${field}: there is no harness called "${name}".${hint}`);
  };
  check("defaultHarness", defaultHarness, harnessNames);
  for (const name of defaults.keys()) check("defaults", name, [...harnessNames, ...familyNames]);
  for (const [name, { harness }] of presets) check(`presets.${name}.harness`, harness, harnessNames);
  for (const [name, own] of runners) {
    validate(runnerName, name, "config.invalid", `Fix ${path}: runners: "${name.slice(0, 100)}"`);
    for (const harness of Object.keys(own.harnesses)) check(`runners.${name}.harnesses`, harness, harnessNames);
  }
}
