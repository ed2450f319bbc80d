// Lists everything of a checkout's that a script or a program can depend on, one name a line.
// `node test/released/surface.mjs FOLDER` prints it, which is how a release's list is made.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

async function acpmux(root, ...args) {
  const env = { PATH: process.env.PATH };
  return (await promisify(execFile)(process.execPath, [join(root, "dist/acpmux.js"), ...args], { env })).stdout;
}

async function commands(root, path = []) {
  const help = await acpmux(root, ...path, "--help");
  const name = ["acpmux", ...path].join(" ");
  const found = [];
  for (const section of help.split("\n\n").filter((text) => !/^(Usage|Arguments|Examples?):/.test(text))) {
    for (const [, term] of section.matchAll(/^ {2}(\S+(?: \S+)*)/gm)) {
      const [command, ...aliases] = term.split(" ")[0].split("|");
      if (term.startsWith("-")) found.push(...term.match(/(?<=^| )--?[\w-]+/g).map((flag) => `flag ${name} ${flag}`));
      else if (command !== "help") {
        found.push(...[command, ...aliases].map((each) => `command ${name} ${each}`));
        found.push(...(await commands(root, [...path, command])));
      }
    }
  }
  return found;
}

/** Every field at every depth, and every value of an enumeration. */
function fields(schema, path) {
  if (typeof schema !== "object") return [];
  const { properties = {}, anyOf = [], items, additionalProperties, enum: values = [] } = schema;
  return [
    ...values.map((value) => `${path} = ${value}`),
    ...Object.entries(properties).flatMap(([name, inner]) => [`${path}.${name}`, ...fields(inner, `${path}.${name}`)]),
    ...[...anyOf, items, additionalProperties].flatMap((inner) => fields(inner, path)),
  ];
}

async function methods(root) {
  const all = Object.entries(JSON.parse(await acpmux(root, "daemon", "schema")).methods);
  const rowFields = fields(all.find(([name]) => name === "_acpmux/stop")[1].result, "row");
  /** Many results hold a row, whose fields are listed once. */
  const abridged = (lines) => {
    const places = lines.filter((line) => line.endsWith(".levelFrom")).map((line) => line.replace(/\.levelFrom$/, ""));
    const ofRows = new Set(places.flatMap((place) => rowFields.map((line) => place + line.slice("row".length))));
    const whole = [...ofRows].every((line) => lines.includes(line));
    return whole
      ? [...lines.filter((line) => !ofRows.has(line)), ...places.map((place) => `${place} is a row`)]
      : lines;
  };
  return [
    ...rowFields,
    ...all.flatMap(([name, { actors, tool, params, result }]) => [
      ...actors.map((actor) => `method ${name} for ${actor}`),
      ...(tool ? [`tool ${tool} is ${name}`] : []),
      ...fields(params, `params ${name} `),
      ...abridged(fields(result, `result ${name} `)),
    ]),
  ];
}

/** Types leave nothing behind in a build, so these are read from the source. */
function declared(root) {
  const source = (file) => readFileSync(join(root, "src", file), "utf8");
  const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
  const exported = matches(source("client/index.ts"), /^export (?:type )?\{([^}]*)\}/gm).flatMap((list) =>
    matches(`${list},`, /(\w+)\s*,/g),
  );
  return [
    ...matches(source("protocol/errors.ts"), /^ {2}\| "([\w.]+)"/gm).map((reason) => `reason ${reason}`),
    ...matches(source("protocol/events.ts"), /\bkind: "(\w+)"/g).map((kind) => `event ${kind}`),
    ...matches(source("protocol/settings.ts"), /^ {2}"(\w+\.[\w.]+)":/gm).map((key) => `setting ${key}`),
    ...exported.map((name) => `export ${name}`),
    ...matches(source("client/client.ts").split("export class Client")[1], /^ {2}(?:async )?(\w+)[(<:]/gm).map(
      (name) => `export Client.${name}`,
    ),
  ];
}

export async function surfaceOf(root) {
  return [...new Set([...(await commands(root)), ...(await methods(root)), ...declared(root)])].sort();
}

if (process.argv[1] === import.meta.filename) console.log((await surfaceOf(resolve(process.argv[2]))).join("\n"));
