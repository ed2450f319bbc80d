/** The head of a digest: what needs the person, and what deserves a look. Front ends only choose how these look. */

import { someOf } from "../protocol/errors.js";
import type { Member, Team } from "../protocol/methods/digest.js";
import { heldUpText, reasonOf } from "../protocol/plan.js";
import { decideCommand, revealHidden } from "../protocol/request-text.js";
import { counted } from "../protocol/row-text.js";
import type { Landed, RequestKind, Weakening } from "../protocol/rows.js";
import { mainClaim, outcomeOf } from "./digest-text.js";
import { verdictLine, weakenedText } from "./evidence-text.js";

/** Each kind with its word in the headline, in the order in which they are shown. */
const NEEDS = {
  ticket: "blocked",
  person: "",
  blocked: "blocked",
  budget: "budget",
  request: "asks",
  task: "suggests",
};
const GRAVE = {
  weakened: "weakened tests",
  unchanged: "changed nothing",
  unfinished: "landed unfinished",
  unproven: "tests prove nothing",
  rejected: "rejected",
  failed: "failed",
  dependents: "work gone that others used",
  conflict: "conflict",
};
/** Where many sessions have one of these, they share a line, which then says this. */
const COMMON = {
  unchecked: "No check ran on the work",
  untested: "Say that they left something untested",
  unlanded: "Not landed yet",
};
const LABELS = { ...NEEDS, ...GRAVE, unchecked: "unchecked", untested: "not tested", unlanded: "not landed" };

type Kind = keyof typeof LABELS;

export interface Finding {
  kind: Kind;
  /** Those of which the very same is true. */
  members: Member[];
  /** In acpmux's words. */
  text: string;
  /** An agent's words, to show apart. */
  quote?: string;
  /** What the person can run about it. */
  command?: string;
}

export interface Findings {
  needs: Finding[];
  looks: Finding[];
  /** How many more deserve a look than `looks` holds. */
  more: number;
}

type Found = Omit<Finding, "members"> | false | undefined | "";

const MOST_OF_A_KIND = 10;
const MOST_OF_A_COMMON_KIND = 5;
const QUOTE_CHARS = 240;

/** Unless it `isWhole`, the list of what deserves a look is kept short. What needs the person never is. */
export function findingsOf(teams: Team[], isWhole: boolean): Findings {
  const all = merged(
    teams.flatMap((team) =>
      team.members.flatMap((member) =>
        [...needsOf(member, team, teams), ...looksOf(member, team)].flatMap((found) =>
          found ? { ...found, members: [member] } : [],
        ),
      ),
    ),
  );
  const ofKinds = (kinds: object) => Object.keys(kinds).map((kind) => all.filter((each) => each.kind === kind));
  const heldUp = ({ members }: Finding) => members[0]?.holdsUp ?? 0;
  const needs = ofKinds(NEEDS).flatMap((findings) => findings.sort((one, other) => heldUp(other) - heldUp(one)));
  const [grave, common] = [ofKinds(GRAVE), ofKinds(COMMON)];
  if (isWhole) return { needs, looks: [...grave, ...common].flat(), more: 0 };
  const shown = grave.flatMap((findings) => findings.slice(0, MOST_OF_A_KIND));
  const looks = [...shown, ...common.flatMap(folded)].map((each) => ({
    ...each,
    quote: each.quote && cut(each.quote),
  }));
  return { needs, looks, more: grave.flat().length - shown.length };
}

export function isGrave({ kind }: Finding): boolean {
  return kind in GRAVE;
}

export function namesOf({ members }: Finding, most = members.length): string {
  return someOf(
    members.map(({ name }) => name),
    most,
  );
}

/** Each session once, with the word for the first thing that was found of it. */
export function headlineOf(findings: Finding[]): { member: Member; text: string }[] {
  const first = new Map<Member, string>();
  for (const { kind, members } of findings)
    for (const member of members) if (!first.has(member)) first.set(member, LABELS[kind]);
  return [...first].map(([member, label]) => ({ member, text: label ? `${member.name} (${label})` : member.name }));
}

function needsOf(member: Member, team: Team, teams: Team[]): Found[] {
  const { name, needsPerson = [], spentBudget, waiting, tasks = [] } = member;
  const isFirstPaused = () => team.members.find((each) => each.spentBudget === spentBudget) === member;
  const isAsked = (title: string) =>
    teams.some(({ members }) => members.some((each) => each.waiting.some((request) => request.title === title)));
  return [
    ...needsPerson.map((quote): Found => ({ kind: "person", text: "Says that it needs you", quote })),
    outcomeOf(member) === "blocked" && blockOf(member),
    member.ticket === "undone" &&
      Boolean(member.holdsUp) && {
        kind: "ticket",
        text: `Was undone. ${heldUpText(member.holdsUp ?? 0)} Prompt it to do its work again, or drop it.`,
      },
    spentBudget && isFirstPaused() && !isAsked(spentBudget) && { kind: "budget", text: spentBudget },
    ...waiting.map(({ kind, title, detail, permissionId, sessionName }): Found => {
      const command = decideCommand(sessionName ?? name, { kind: kind as RequestKind, permissionId });
      if (kind === "budget") return { kind: "request", text: `Waits for you (budget): ${title}`, command };
      const text = `${sessionName ? "Its reviewer waits" : "Waits"} for you (${kind})`;
      return { kind: "request", text, quote: [revealHidden(title), detail].filter(Boolean).join("\n"), command };
    }),
    ...tasks.map(
      ({ taskId, title }): Found => ({
        kind: "task",
        text: "Suggests a task",
        quote: title,
        command: `acpmux task accept ${taskId}`,
      }),
    ),
  ];
}

function blockOf(member: Member): Found {
  if (!member.ticket) return { kind: "blocked", text: "Says that it is blocked", quote: member.report?.summary };
  const { line, quote } = reasonOf(member);
  const text = ["Is blocked.", heldUpText(member.holdsUp ?? 0), line].filter(Boolean).join(" ");
  return { kind: "ticket", text, quote: quote || undefined };
}

function looksOf(member: Member, team: Team): Found[] {
  const { name, changes, conflicts, failures, report, verdicts = [], keptIn, landed } = member;
  const outcome = outcomeOf(member);
  const lands = landed.filter(({ undone }) => !undone);
  const weakened = ownWeakenings(member, team);
  const verdict = verdicts.at(-1);
  const dependents = [...new Set(landed.flatMap((land) => land.dependents ?? []))];
  // A backlog's branch can be landed while its tickets go on.
  const isAtWork = outcome === "working" && !member.unprompted;
  const isOpen = changes && !isAtWork && outcome !== "proposed" && !member.blockedBecause;
  const blockedBy = reasonOf(member).line;
  const isToldAbove = (failure: string) => blockedBy !== "" && blockedBy.endsWith(failure.replace(/^[^:]*: /, ""));
  const isGone = outcome === "undone" || outcome === "left_out";
  const command = outcome === "removed" ? undefined : `acpmux diff ${name}${changes ? "" : " --landed"}`;
  return [
    weakened.length > 0 && { kind: "weakened", text: `Weakened: ${weakenedText(weakened)}`, command },
    outcome === "unchanged" && {
      kind: "unchanged",
      text: report?.status === "done" ? "Says that it is done, but changed nothing" : "Ended with nothing changed",
      quote: mainClaim(member),
    },
    lands.at(-1)?.report?.status === "blocked" && {
      kind: "unfinished",
      text: "Was landed, though it says that it is blocked",
      quote: lands.at(-1)?.report?.summary,
      command,
    },
    lands.some(({ evidence }) => evidence?.failsWithout === false) && {
      kind: "unproven",
      text: "Its tests pass without its change too, so they prove nothing of it",
      command,
    },
    verdict?.status === "reject" && !isGone && { kind: "rejected", text: verdictLine(verdict), quote: verdict.summary },
    ...[...new Set(failures)].filter((text) => !isToldAbove(text)).map((text): Found => ({ kind: "failed", text })),
    outcome === "failed" &&
      failures.length === 0 && { kind: "failed", text: `Its last turn ended badly (${member.state})` },
    dependents.length > 0 && {
      kind: "dependents",
      text: `May depend on the work that is gone: ${someOf(dependents, 10)}`,
    },
    conflicts?.length ? { kind: "conflict", text: `Not landed yet: ${changes}`, command } : undefined,
    lands.some(({ check }) => check === null) && { kind: "unchecked", text: COMMON.unchecked },
    report?.notTested && !isGone && { kind: "untested", text: "Says that it did not test", quote: report.notTested },
    isOpen && !conflicts?.length && { kind: "unlanded", text: `Not landed yet: ${changes}`, command },
    keptIn && { kind: "unlanded", text: `Removed, but what it has not landed is kept in ${keptIn}` },
  ];
}

/** A lead's work holds its workers', and what they weakened is told of them. */
function ownWeakenings({ sessionId, weakened = [], landed }: Member, { members }: Team): Weakening[] {
  const by = (lands: Landed[]) => lands.flatMap(({ evidence }) => evidence?.weakened ?? []);
  const keyOf = ({ path, how }: Weakening) => `${path}\n${how}`;
  const own = new Map([...weakened, ...by(landed.filter(({ undone }) => !undone))].map((each) => [keyOf(each), each]));
  for (const worker of own.size > 0 ? members.filter(({ parent }) => parent === sessionId) : []) {
    // The evidence of the lead's land still lists a part that was undone afterwards.
    const wasCarried = ({ undone }: Landed) =>
      !undone || (worker.reach?.status === "undone" && landed.some(({ target }) => target === undone.target));
    for (const each of by(worker.landed.filter(wasCarried))) own.delete(keyOf(each));
  }
  return [...own.values()];
}

function merged(findings: Finding[]): Finding[] {
  const same = new Map<string, Finding>();
  for (const finding of findings) {
    const key = JSON.stringify([finding.kind, finding.text, finding.quote, finding.command]);
    const earlier = same.get(key);
    if (earlier) earlier.members.push(...finding.members);
    else same.set(key, finding);
  }
  return [...same.values()];
}

function folded(findings: Finding[]): Finding[] {
  const [first] = findings;
  if (!first || findings.length <= MOST_OF_A_COMMON_KIND) return findings;
  const members = findings.flatMap((finding) => finding.members);
  const text = `${COMMON[first.kind as keyof typeof COMMON]} (${counted(members.length, "session")})`;
  return [{ kind: first.kind, members, text }];
}

function cut(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > QUOTE_CHARS ? `${line.slice(0, QUOTE_CHARS - 1)}…` : line;
}
