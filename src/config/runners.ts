/** The `runners` of config.json. */

import { z } from "zod";
import { LOCAL_RUNNER } from "../protocol/runners.js";
import { exactObject } from "../protocol/validate.js";

const word = z.string().regex(/^[^\0]+$/, "expected some text");
const notAFlag = z.string().regex(/^[^-\s\0][^\s\0]*$/, "write one word, and put any options under args");

/** The options of an engine that would let a container out, or take its input and output away. */
const OPENS_CONTAINER =
  /^(-[a-z]*[vdtpP]|--(volume|volumes-from|mount|net|network|privileged|pid|ipc|cap-add|pod|rootfs|env-host|secret|detach|tty|publish)(=|$))/;

const written = exactObject({
  ssh: notAFlag.optional(),
  image: notAFlag.optional(),
  engine: word.optional(),
  command: z.array(word, 'expected a list such as ["srun", "-u"]').min(1).optional(),
  args: z.array(word).default([]),
  node: word.default("node"),
  max: z.int().positive().optional(),
  harnesses: z.record(z.string(), exactObject({ argv: z.array(z.string()).min(1) })).default({}),
});

export type Runner = Pick<z.output<typeof written>, "args" | "node" | "max" | "harnesses"> &
  (
    | { kind: "ssh"; ssh: string }
    | { kind: "image"; image: string; engine: string }
    | { kind: "command"; command: string[] }
  );

export const runner = written.transform(({ ssh, image, engine, command, ...rest }, context): Runner => {
  const refuse = (why: string) => {
    context.addIssue(why);
    return z.NEVER;
  };
  if ([ssh, image, command].filter(Boolean).length > 1) return refuse("give only one of ssh, image and command");
  if (engine && !image) return refuse("an engine needs an image");
  if (ssh) return { kind: "ssh", ssh, ...rest };
  if (command) return { kind: "command", command, ...rest };
  if (!image) return refuse("give one of ssh, image and command");
  const opening = rest.args.find((arg) => OPENS_CONTAINER.test(arg));
  if (opening)
    return refuse(`a runner's container has no mounts, network or terminal, so leave ${opening} out of args`);
  return { kind: "image", image, engine: engine ?? "podman", ...rest };
});

export const runnerName = z
  .string()
  .regex(/^[a-zA-Z0-9][\w.-]{0,39}$/, "a runner's name is up to 40 letters, digits, dots and dashes")
  .refine(
    (name) => name !== LOCAL_RUNNER,
    `"${LOCAL_RUNNER}" stands for this machine, so give the runner another name`,
  );
