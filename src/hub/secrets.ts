/** Masks secrets in what one session reads about another. */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

const MASK = "[secret]";

/**
 * The rules are regular expressions, and some backtrack. Run on windows of a fixed size, each costs a bounded time,
 * so the whole is linear. The overlap is longer than any secret that they match but a private key, handled below.
 */
const WINDOW = 8192;
const OVERLAP = 2048;

type Span = [start: number, end: number];

/** Two of the rules read a file's name or its comments, and text could switch the others off through the second. */
const FILE_RULES = ["@secretlint/secretlint-rule-gcp", "@secretlint/secretlint-rule-filter-comments"];

/** Shapes that secretlint's preset leaves out. The last group is the secret. */
const MORE_SHAPES = [
  /\b(amx_[\w-]{43})/dg,
  /\b((?:sk-|xai-|glpat-|hf_|[rs]k_(?:live|test)_|gh[opsur]_|github_pat_|AIza)[\w-]{20,400})/dg,
  /\b((?:AKIA|ASIA)[A-Z0-9]{16})\b/dg,
  /\b(eyJ[\w-]{8,1000}\.[\w-]{8,4000}\.[\w-]{8,1000})/dg,
  /\b(?:Bearer|Basic) {1,3}((?=[a-z]{0,40}[\dA-Z][a-z]{0,40}[\dA-Z])[\w.~+/=-]{16,2000})/dg,
  /:\/\/[^\s:/@]{0,100}:([^\s/@]{1,200})@/dg,
  /(?:secret|token|passw(?:or)?d|api[_-]?key|(?:access|private|secret)[_-]key)["']?(?:=| = |: ?["']|: (?=\S{0,60}\d))["']?([^\s"',;]{6,500})/dgi,
];

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,40}-----|$)/g;

let reported: Span[] = [];

/** Secretlint's own runner is asynchronous and reads files, so its rules are given the little of it that they use. */
const scanners = rules
  .filter((rule) => !FILE_RULES.includes(rule.meta.id))
  .map((rule) => {
    const context = { createTranslator: () => () => "", report: ({ range }: { range: Span }) => reported.push(range) };
    return rule.create(context as never, {});
  });

function spansIn(content: string): Span[] {
  reported = [];
  for (const scanner of scanners) void scanner.file?.({ content, filePath: "text.txt", ext: ".txt" } as never);
  const more = MORE_SHAPES.flatMap((shape) =>
    [...content.matchAll(shape)].flatMap((match) => match.indices?.slice(-1) ?? []),
  );
  return [...reported, ...(more as Span[])];
}

export function maskSecrets(original: string): string {
  if (original.length < 10) return original;
  const text = original.replace(PRIVATE_KEY, MASK);
  const spans: Span[] = [];
  for (let offset = 0; offset === 0 || offset + OVERLAP < text.length; offset += WINDOW - OVERLAP) {
    for (const [start, end] of spansIn(text.slice(offset, offset + WINDOW))) spans.push([offset + start, offset + end]);
  }
  let masked = "";
  let position = 0;
  for (const [start, end] of spans.sort(([first], [second]) => first - second)) {
    if (start >= position) masked += text.slice(position, start) + MASK;
    position = Math.max(position, end);
  }
  return masked + text.slice(position);
}

/** Ids and names are what a caller passes back, and are the daemon's or checked by it. */
const HANDLES = new Set(["sessionId", "permissionId", "parent", "sessionName", "state", "kind"]);
const SECRET_FIELD = /(secret|token|passw(or)?d|api[_-]?key|authorization)$/i;

/** A copy of a JSON value with every string in it masked. */
export function maskDeep<Value>(value: Value): Value {
  if (typeof value === "string") return maskSecrets(value) as Value;
  if (Array.isArray(value)) return value.map(maskDeep) as Value;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, inner]) => {
    if (typeof inner !== "string") return [key.length > 16 ? maskSecrets(key) : key, maskDeep(inner)];
    return [key, HANDLES.has(key) ? inner : SECRET_FIELD.test(key) ? MASK : maskSecrets(inner)];
  });
  return Object.fromEntries(entries);
}
