import type { Key } from "node:readline";
import { Board } from "../../client/board.js";
import { hasReason, messageOf } from "../../protocol/errors.js";
import { inTreeOrder, type TreeRow } from "../../protocol/row-text.js";
import type { PendingRequest } from "../../protocol/rows.js";
import type { Cli } from "../cli.js";
import { decideInline } from "../decide-inline.js";
import { watchRequest } from "../request-queue.js";
import { startSession } from "../start.js";
import { Attachment } from "./attach.js";
import { OverviewView } from "./overview-view.js";
import { Screen } from "./screen.js";

type Choice = "attach" | "decide" | "new" | "quit";

const CHOICES: Record<string, Choice> = {
  return: "attach",
  d: "decide",
  n: "new",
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
  private choose: (choice: Choice) => void = () => {};
  private readonly screen = new Screen({
    fullScreen: true,
    onKey: (_text, key) => this.onKey(key),
    render: (size) => {
      const tree = this.tree();
      const { board, problem } = this;
      return (
        <OverviewView
          {...{ tree, size, problem }}
          selected={this.position(tree)}
          requests={board.requests()}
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
    const watch = (await this.cli.client()).watch({}, (changes, whole) => {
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
    const row = choice === "new" ? (await startSession(this.cli, {}, undefined)).row : selected;
    if (!row) return;
    this.selectedId = row.sessionId;
    if (choice !== "decide") return new Attachment(this.cli, row).run();
    // The selected session's first, then all the others.
    for (const request of new Set([...this.board.requestsOf(row.sessionId), ...this.board.requests()]))
      await this.decide(request);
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
    return inTreeOrder(this.board.rows.values());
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
