import { isBuiltin } from "node:module";

const PREFIX = "\0builtin:";

/**
 * A plugin that shortens every command's start. Node answers an `import` of a built-in module by loading all that the
 * module could ever need, so the bundle takes them by `getBuiltinModule`, which loads a part when it is first used.
 */
export const lazyBuiltins = {
  name: "lazy-builtins",
  resolveId(id, importer, { kind }) {
    // The bundler's own helpers come before everything, this plugin's modules included.
    if (!isBuiltin(id) || kind === "dynamic-import" || importer.startsWith("\0")) return undefined;
    // Commander needs it only for subcommands that are programs of their own, and there are none.
    return id === "node:child_process" && importer.includes("/commander/") ? PREFIX : PREFIX + id.replace("node:", "");
  },
  load(id) {
    if (!id.startsWith(PREFIX)) return undefined;
    return id === PREFIX ? "" : `module.exports = process.getBuiltinModule("node:${id.slice(PREFIX.length)}");`;
  },
};
