import { createReadStream } from "node:fs";
import { extname } from "node:path";
import type { Readable } from "node:stream";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { type Command, InvalidArgumentError } from "@commander-js/extra-typings";
import type { Budget } from "../protocol/budgets.js";
import { readAmount } from "../protocol/budgets.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import type { Cli } from "./cli.js";
import { usageError } from "./exit.js";

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function number(value: string): number {
  if (value.trim() === "" || !(Number(value) >= 0)) throw new InvalidArgumentError("Give a number, such as 30.");
  return Number(value);
}

export function count(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return Number(value);
}

/** In seconds. */
export function duration(value: string): number {
  const seconds = /^0[smhd]?$/.test(value) ? Number.MIN_VALUE : timeIn(value);
  if (seconds === undefined) throw new InvalidArgumentError("Give a time with its unit, such as 90m, 12h or 30d.");
  return seconds;
}

function timeIn(value: string): number | undefined {
  const { seconds, ...others } = readAmount(value) ?? {};
  return Object.keys(others).length === 0 ? seconds : undefined;
}

/** A shell splits `--budget 2m tokens` into two minutes and the first word of a prompt. This joins the unit again. */
export function withUnitsJoined(args: string[]): string[] {
  const joined: string[] = [];
  for (const word of args) {
    const last = joined.at(-1) ?? "";
    const amount = /^--(budget|since|older-than)=/.test(last)
      ? last.replace(/^.*?=/, "")
      : /^--(budget|since|older-than)$/.test(joined.at(-2) ?? "") && last;
    const isUnit = amount && /^[a-z]+$/i.test(word) && word.toLowerCase() !== "and" && readAmount(`${amount} ${word}`);
    if (isUnit && !joined.includes("--")) joined[joined.length - 1] = `${last} ${word}`;
    else joined.push(word);
  }
  return joined;
}

export function budgetOption(value: string, earlier: Budget = {}): Budget {
  const amount = readAmount(value);
  if (!amount)
    throw new InvalidArgumentError(
      "Give dollars as '$5', with the quotes; tokens as 500k or 2M; or time as 90m or 8h.",
    );
  return { ...earlier, ...amount };
}

export function withPromptOptions<Args extends unknown[], Options extends Record<string, unknown>>(
  command: Command<Args, Options>,
) {
  return command
    .option("-f, --file <path>", "read the prompt from a file, or from stdin with -")
    .option("-i, --image <path>", "attach a PNG, JPEG, GIF or WebP image; may be repeated", repeated);
}

export interface PromptSource {
  file?: string;
  image?: string[];
}

/** The prompt from words, a file and images. Without any words or file it is read from a pipe, if `required`. */
export async function readPrompt(cli: Cli, words: string[], { file, image = [] }: PromptSource, required: boolean) {
  const typed = words.join(" ");
  const piped = typed === "-" || (required && !typed && !file && !process.stdin.isTTY);
  const path = file ?? (piped ? "-" : undefined);
  if (path === "-" && cli.passphraseOnStdin)
    throw usageError("stdin holds the passphrase, so give the prompt as an argument or with --file.");
  const text = [typed === "-" ? "" : typed, path === undefined ? "" : await readText(path)]
    .filter((part) => part.trim())
    .join("\n\n");
  const blocks: ContentBlock[] = [
    ...(text ? [{ type: "text" as const, text }] : []),
    ...(await Promise.all(image.map(readImage))),
  ];
  if (blocks.length > 0) return blocks;
  if (required || path) throw usageError("The prompt is empty. Give it as an argument, with --file, or on stdin.");
  return undefined;
}

export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text.replace(/\r\n?/g, "\n").trimEnd();
  } catch {
    // Reported below, as a file with NULs is.
  }
  throw usageError(`${nameOf(path)} is not UTF-8 text. Save it as UTF-8, or attach an image with --image.`);
}

async function readImage(path: string): Promise<ContentBlock> {
  const mimeType = IMAGE_TYPES[extname(path).toLowerCase()];
  if (!mimeType)
    throw usageError(`${path} is not a PNG, JPEG, GIF or WebP image. Convert it, or name it in the prompt.`);
  return { type: "image", mimeType, data: (await readBytes(path)).toString("base64") };
}

/** Half a request, which leaves room for encoding. */
const MAX_INPUT_BYTES = LIMITS.requestBytes / 2;

async function readBytes(path: string): Promise<Buffer> {
  const stream: Readable = path === "-" ? process.stdin : createReadStream(path);
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    for await (const piece of stream) {
      size += piece.length;
      if (size > MAX_INPUT_BYTES) break;
      pieces.push(piece);
    }
  } catch (error) {
    throw usageError(`Cannot read ${nameOf(path)} (${messageOf(error)}). Check the path.`);
  }
  if (size <= MAX_INPUT_BYTES) return Buffer.concat(pieces);
  throw new AcpmuxError(
    "request.too_large",
    `${nameOf(path)} is larger than ${mebibytes(MAX_INPUT_BYTES)}. Name it in the prompt instead.`,
  );
}

function nameOf(path: string): string {
  return path === "-" ? "stdin" : path;
}
