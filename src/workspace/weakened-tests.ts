/** How a new version of a test file does less than the old. This reads text, so it points at what to look at and proves nothing. */

import { counted } from "../protocol/row-text.js";

const COMMENT = /^(\/\/|\/\*|\*|#(?![[!]|if|include|define)|--\s)/;

const TEST =
  /\b(?:it|test)(?:\.\w+)*\s*[(`]|\b(?:def|func|fn|sub|void) [Tt]est|@Test\b|#\[(?:\w+::)?test\b|\bTEST(?:_[FP])?\(|^(?:it|@test) ["']/g;
const ASSERTION =
  /\b(?:assert\w*|expect|should|(?:ASSERT|EXPECT)_\w+|t\.(?!end|test|plan|[Ll]og|Run|Helper|Parallel|[Ss]kip|comment|teardown)\w+(?=\())\b/g;
/** An assertion that cannot fail. */
const HOLLOW =
  /\b(?:assert\w*(?:\.ok)?|expect|t\.(?:ok|true|truthy))[ (](?:true|True|1)(?:\)|,\s*["'`]|$)|\bt\.pass\(/g;
const SUITE = /^class \w+\(.*Test/g;
const SKIP = new RegExp(
  [
    /\b(?:it|test|describe|suite|context|t|this)(?:\.\w+)*\.(?:skip|skipIf|runIf|only|todo|fails|failing|fixme)\b/,
    /\b(?:xit|xtest|xdescribe|fdescribe)\s*\(|\b(?:it|test|describe)\(.*\b(?:skip|todo|only): ?(?!false)|^(?:skip|todo|only):/,
    /^@(?:skip\w*|expectedFailure|xfail)\b|^raise SkipTest|^return(?: t\.end\(\))?;?$|\bcatch(?: ?\(\w*\))? ?\{ ?\}|^except\b.*: pass$/,
    /\b(?:mark|pytest|unittest|self)\.(?:skip\w*|xfail|importorskip|expectedFailure|SkipTest)\b/,
    /#\[ignore|\bt\.Skip|@(?:Disabled|Ignore)\b|\bGTEST_SKIP\b|^#if 0|^skip\b/,
    /\b(?:process|sys|os)\.[Ee]xit\(0?\)|^exit 0\b/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/** A file that keeps its tests, its assertions and this share of its lines has only been tidied. */
const KEPT_WHEN_TIDIED = 0.9;

/** A test that is put in a comment is gone as surely as one that is deleted. */
function codeOf(text: string): string[] {
  const lines = text.replace(/^[ \t]*\/\*[\s\S]*?(\*\/|$(?![\s\S]))/gm, "").split("\n");
  return lines.map((line) => line.trim().slice(0, 2000)).filter((line) => line && !COMMENT.test(line));
}

/** With `amongCode`, the tests are in a file of the program, as in Rust, and its other lines do not count. */
export function howWeakened(before: string, after: string, { amongCode = false } = {}): string | undefined {
  const [old, now] = [codeOf(before), codeOf(after)];
  const count = (lines: string[], pattern: RegExp) =>
    lines.reduce((total, line) => total + (line.match(pattern)?.length ?? 0), 0);
  const lost = (pattern: RegExp) => count(old, pattern) - count(now, pattern);
  const losses: [number, string][] = amongCode
    ? [[lost(/#\[(?:\w+::)?test\b/g), "test"]]
    : [
        [lost(TEST), "test"],
        [lost(SUITE), "suite"],
        [lost(ASSERTION) - lost(HOLLOW), "assertion"],
        [now.length < KEPT_WHEN_TIDIED * old.length ? old.length - now.length : 0, "line"],
      ];
  const [amount = 0, noun = ""] = losses.find(([each]) => each > 0) ?? [];
  const skips = -lost(amongCode ? /#\[ignore/g : SKIP);
  const ways = [
    skips > 0 && `skipped in ${counted(skips, "more place")}`,
    amount > 0 && `shrunk by ${counted(amount, noun)}`,
  ];
  return ways.filter(Boolean).join(", ") || undefined;
}
