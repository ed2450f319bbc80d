/** Finds the files that the person's setup leads to: by a link, a command or an import. */

import { closeSync, openSync, readdirSync, readlinkSync, readSync, type Stats, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { forEachChild, parse, type SyntaxNode } from "unbash";

const SCRIPT_ENDING = /\.(sh|bash|zsh|fish|py|rb|pl|php|lua|jar|[cm]?[jt]s)$/;
const SECRET_NAME = /(^|[._-])(secrets?|tokens?|credentials?|keys?|env)([._-]|$)/i;

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    // A loop of links or a closed folder is as good as absent.
    return undefined;
  }
}

/** The links at any depth of a real folder, each with the path that it spells. */
export function linksIn(folder: string): { link: string; target: string }[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) return [{ link: path, target: resolve(folder, readlinkSync(path)) }];
      // Packages and repositories are too large to walk at every start.
      return entry.isDirectory() && ![".git", "node_modules"].includes(entry.name) ? linksIn(path) : [];
    });
  } catch {
    return [];
  }
}

/** The words of a shell command at any depth, without their quotes. */
export function wordsOf(command: string): string[] {
  const found: string[] = [];
  const visit = (node: SyntaxNode) => {
    if (node.type === "Word") found.push(node.value);
    forEachChild(node, visit);
  };
  visit(parse(command));
  return found;
}

/** A file such as `env.sh` that cannot be run is data: it is there to be sourced for its variables. */
export function isScript(path: string): boolean {
  const stat = statOf(path);
  if (!stat?.isFile()) return false;
  const name = basename(path);
  const isExecutable = (stat.mode & 0o111) !== 0;
  if (SECRET_NAME.test(name) && !isExecutable) return false;
  return SCRIPT_ENDING.test(name) || (isExecutable && /^(#!|.ELF)/.test(startOf(path)));
}

function startOf(path: string): string {
  try {
    const [descriptor, start] = [openSync(path, "r"), Buffer.alloc(4)];
    readSync(descriptor, start);
    closeSync(descriptor);
    return start.toString("latin1");
  } catch {
    return "";
  }
}

/** The `@path` imports of instructions. One in code is only text. */
export function importsIn(text: string): string[] {
  const prose = text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "");
  return [...prose.matchAll(/(?<=^|\s)@((?:\\ |[^\s#])+)/g)].map(([, path = ""]) =>
    path.replaceAll("\\ ", " ").replace(/[.,;:)]+$/, ""),
  );
}
