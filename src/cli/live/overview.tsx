import { homedir } from "node:os";
import type { Key } from "node:readline";
import { Board } from "../../client/board.js";
import { groupsOf } from "../../client/groups.js";
import { hasReason, messageOf } from "../../protocol/errors.js";
import { byUrgency, Plan } from "../../protocol/plan.js";
import { counted, inTreeOrder, matchesWords, type TreeRow } from "../../protocol/row-text.js";
import type { PendingRequest, Row } from "../../protocol/rows.js";
import { line, select } from "../ask.js";
import type { Cli } from "../cli.js";
import { decideInline } from "../decide-inline.js";
import { plain } from "../output.js";
import { watchRequest } from "../request-queue.js";
import { startSession } from "../start.js";
import { Attachment } from "./attach.js";
import { OverviewView } from "./overview-view.js";
import { review } from "./review.js";
import { Screen } from "./screen.js";

type Choice = "attach" | "decide" | "diff" | "land" | "new" | "stop" | "remove" | "quit";

const CHOICES: Record<string, Choice> = {
  return: "attach",
  d: "decide",
  v: "diff",
  l: "land",
  n: "new",
  s: "stop",
  x: "remove",
  q: "quit",
  "^c": "quit",
  "^d": "quit",
};
const MOVES: Record<string, number> = { up: -1, k: -1, down: 1, j: 1, pageup: -10, pagedown: 10, home: -1e9, end: 1e9 };

/** The live tree and what waits, from which the person decides or attaches. */
export class Overview {
  private readonly board = new Board();
  private selectedId: string | undefined;
  private problem: string | undefined;
  private filter = "";
  private isFiltering = false;
  private choose: (choice: Choice) => void = () => {};
  private readonly screen = new Screen({
    fullScreen: true,
    onKey: (text, key) => (this.isFiltering || text === "/" ? this.onFilterKey(text, key) : this.onKey(key)),
    render: (size) => {
      const tree = this.tree();
      const { board, problem } = this;
      return (
        <OverviewView
          {...{ tree, size, problem }}
          filter={this.isFiltering ? `${this.filter}▏` : this.filter}
          selected={this.position(tree)}
          plan={new Plan(board.rows.values())}
          groups={groupsOf(board, board.requests())}
          tasks={board.tasks.length}
        />
      );
    },
  });

  constructor(private readonly cli: Cli) {}

  async run(): Promise<void> {
    for (let choice = await this.show(); choice !== "quit"; choice = await this.show()) {
      try {
        await this.act(choice);
      } catch (error) {
        if (!hasReason(error, "interrupted")) this.problem = messageOf(error);
      }
    }
  }

  /** The client has one watch, which whatever the person chooses then takes over. */
  private async show(): Promise<Choice> {
    const watch = (await this.cli.client()).watch({ deltas: true }, (changes, whole) => {
      this.board.apply(changes, whole);
      this.screen.open();
      this.screen.refresh();
    });
    const chosen = new Promise<Choice>((resolve) => {
      this.choose = resolve;
    });
    return Promise.race([chosen, watch.failed]).finally(() => {
      watch.stop();
      this.screen.close();
    });
  }

  private async act(choice: Choice): Promise<void> {
    const tree = this.tree();
    const selected = tree[this.position(tree)]?.row;
    const row = choice === "new" ? await this.startNew() : selected;
    if (!row) return;
    this.selectedId = row.sessionId;
    if (choice === "stop" || choice === "remove") return this.end(choice, row);
    if (choice === "diff" || choice === "land") {
      await review(this.cli, row, { stat: choice === "land" });
      // The overview would cover what was printed.
      return void (await line("Enter goes back.", () => true));
    }
    if (choice !== "decide") return new Attachment(this.cli, row).run();
    // The selected session's first, then all the others.
    const waiting = new Set([...this.board.requestsOf(row.sessionId), ...this.board.requests()]);
    for (const [first] of groupsOf(this.board, [...waiting])) await this.decide(first);
  }

  private async startNew(): Promise<Row> {
    const found = (await this.cli.persist("_acpmux/harnesses", {})).harnesses.filter(({ path }) => path);
    const choices = found.map(({ name }) => ({ value: name, label: name }));
    const model =
      found.length > 1
        ? await select("Which harness?", choices, undefined, found.find(({ isDefault }) => isDefault)?.name)
        : undefined;
    const cwd = await line(
      "In which folder?",
      (typed) => typed.replace(/^~(?=\/|$)/, homedir()) || undefined,
      undefined,
      process.cwd(),
    );
    return (await startSession(this.cli, { model, cwd }, undefined)).row;
  }

  private async end(verb: "stop" | "remove", { sessionId, name }: Row): Promise<void> {
    const below =
      [...this.board.rows.keys()].filter((id) => this.board.path(id).some((row) => row.sessionId === sessionId))
        .length - 1;
    const whom = `${name}${below > 0 ? ` and ${counted(below, "descendant")}` : ""}`;
    if (!(await line(`Type "${verb}" to ${verb} ${whom}, or Enter alone to leave it.`, (typed) => typed === verb)))
      return;
    if (verb === "stop") await this.cli.persist("_acpmux/stop", { sessionId });
    else this.problem = (await this.cli.call("_acpmux/remove", { sessionId })).kept.join(" ") || undefined;
  }

  private onFilterKey(text: string | undefined, { name, ctrl }: Key): void {
    const hasBegun = this.isFiltering;
    this.isFiltering = !ctrl && name !== "return" && name !== "escape";
    if (!hasBegun || name === "escape" || ctrl) this.filter = "";
    else if (this.isFiltering)
      this.filter = name === "backspace" ? this.filter.slice(0, -1) : this.filter + plain(text ?? "");
    this.screen.refresh();
  }

  private async decide(request: PendingRequest): Promise<void> {
    const { gone, stop } = watchRequest(await this.cli.client(), request);
    await decideInline(this.cli, request, gone).finally(stop);
  }

  private onKey(key: Key): void {
    const name = `${key.ctrl ? "^" : ""}${key.name}`;
    const tree = this.tree();
    const position = Math.max(0, Math.min(tree.length - 1, this.position(tree) + (MOVES[name] ?? 0)));
    const choice = CHOICES[name];
    this.selectedId = tree[position]?.row.sessionId;
    this.problem = undefined;
    this.screen.refresh();
    if (choice) this.choose(choice);
  }

  private tree(): TreeRow[] {
    return inTreeOrder([...this.board.rows.values()].filter((row) => matchesWords(row, this.filter)).sort(byUrgency));
  }

  private position(tree: TreeRow[]): number {
    const found = tree.findIndex(({ row }) => row.sessionId === this.selectedId);
    return found >= 0
      ? found
      : Math.max(
          0,
          tree.findLastIndex(({ trail }) => trail.length === 0),
        );
  }
}
