import { counted } from "../../protocol/row-text.js";
import type { Candidate } from "../../workspace/candidate.js";
import { withFilesOf } from "../../workspace/commits.js";
import { pathsOf } from "../../workspace/diff.js";
import { changedTests } from "../../workspace/test-files.js";
import type { Checks, Failure } from "./checks.js";
import type { Ground, Land } from "./land.js";

export interface Stacked {
  land: Land;
  candidate: Candidate;
}

/** Lands that are stacked, each on the one before. The last candidate holds the work of all. */
export type Stack<Member extends Stacked = Stacked> = [Member, ...Member[]];

/** The checks that one target's queue runs. No commit is checked twice for as long as lands wait. */
export class Trials {
  private readonly results = new Map<string, Failure | undefined>();

  constructor(
    private readonly checks: Checks,
    private readonly isCalledOff: () => boolean,
  ) {}

  forget(): void {
    this.results.clear();
  }

  ofStack(stack: Stack, ground: Ground): Promise<Failure | undefined> {
    const together = stack.length > 1 ? `, with the work of ${counted(stack.length - 1, "other session")}` : "";
    return this.run(stack, ground, (stack.at(-1) ?? stack[0]).candidate.commit, `in a clean checkout${together}`);
  }

  ofTarget(stack: Stack, ground: Ground): Promise<Failure | undefined> {
    return this.run(stack, ground, ground.tip, `on ${ground.target.branch} by itself`);
  }

  /** Whether the land's tests fail without its change. Undefined if it changes none, they cannot run, or the target fails anyway. */
  async failsWithout(land: Land, ground: Ground): Promise<boolean | undefined> {
    const { tip, target, project } = ground;
    const { store } = land.checkout;
    const candidate = await land.candidateOn(tip, ground);
    const tests = new Set(await changedTests(store, tip, candidate.commit, project.tests));
    if (!candidate.files.some(({ path, status }) => status !== "deleted" && tests.has(path))) return undefined;
    const onlyTests = { commit: tip, source: candidate.commit, message: "Add only the tests" };
    const commit = await withFilesOf(store, onlyTests, (path) => tests.has(path));
    const place = `on ${target.branch} with only the changed tests, where it should fail`;
    const failure = await this.run([{ land, candidate }], ground, commit, place);
    if (!failure) return false;
    return failure.step === "setup" || (await this.ofTarget([{ land, candidate }], ground)) ? undefined : true;
  }

  private async run(
    stack: Stack,
    { tip, project }: Ground,
    commit: string,
    place: string,
  ): Promise<Failure | undefined> {
    const { check } = project;
    const [{ land }, ...others] = stack;
    const key = JSON.stringify([commit, land.terms, project]);
    if (!check || this.results.has(key) || this.isCalledOff()) return this.results.get(key);
    const failure = await this.checks.inCleanCheckout({
      ...{ terms: land.terms, project: { ...project, check }, tip, commit, place },
      workers: [land, ...others.map((other) => other.land)],
      paths: stack.flatMap(({ candidate }) => pathsOf(candidate.files)),
      isCalledOff: this.isCalledOff,
    });
    if (!this.isCalledOff()) this.results.set(key, failure);
    return failure;
  }
}
