import type { Key } from "node:readline";
import { cancelTurn } from "../../client/acp-calls.js";
import { Board } from "../../client/board.js";
import { hasReason, messageOf } from "../../protocol/errors.js";
import type { SessionEvent } from "../../protocol/events.js";
import { promptText } from "../../protocol/events.js";
import type { PendingRequest, Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import { isStreamedText } from "../../transcript/updates.js";
import type { Cli } from "../cli.js";
import { decideInline } from "../decide-inline.js";
import { Narrator } from "../narrator.js";
import { isForItsParent } from "../request-queue.js";
import { AttachView } from "./attach-view.js";
import { KEYS, Prompter } from "./prompter.js";
import { review } from "./review.js";
import { Screen } from "./screen.js";
import { Scrollback } from "./scrollback.js";

const RECENT_EVENTS = 1000;
const AROUND_A_HIT = 15;

/** One session on the terminal: its transcript in the scrollback, and under it a status line and a prompt. */
export class Attachment {
  private readonly board = new Board();
  private readonly screen: Screen = new Screen({
    onKey: (text, key) => this.onKey(text, key),
    render: (size) => (
      <AttachView
        {...{ row: this.row, online: this.online, editor: this.prompter.editor, size }}
        openRows={this.scrollback.openRows(Math.max(1, size.rows - 16))}
        queue={this.prompter.queue.map(({ prompt }) => promptText(prompt))}
        completions={this.prompter.completions.map(({ word, detail = "" }) => `${word}  ${detail}`)}
        waiting={this.board.requests().length}
      />
    ),
  });
  private readonly scrollback = new Scrollback(this.screen);
  private readonly narrator = this.newNarrator();
  private readonly prompter: Prompter;
  private online = true;
  /** Requests that were put off, or are for a parent to answer. Tab brings them back. */
  private readonly passed = new Set<string>();
  private asking: { permissionId: string; gone: AbortController } | undefined;
  private isReviewing = false;
  private detach = () => {};

  constructor(
    private readonly cli: Cli,
    private row: Row,
  ) {
    this.prompter = new Prompter(cli, row.sessionId, {
      say: (text, style) => this.scrollback.say(text, style),
      refresh: this.screen.refresh,
      review: (options) => this.review(options),
    });
  }

  /** Resolves when the person detaches. With `at`, it first shows that place in place of the latest. */
  async run(at?: number): Promise<void> {
    const { sessionId, name } = this.row;
    const client = await this.cli.client();
    const { events, hasMore } = await this.cli.persist("_acpmux/events", { sessionId, limit: RECENT_EVENTS });
    this.prompter.recall(events);
    if (hasMore && !at) this.scrollback.say(`… \`acpmux session export ${name}\` has what came before.`);
    // Not from the middle of a reply, whose Markdown would then be read wrongly.
    const first = hasMore
      ? Math.max(
          0,
          events.findIndex((event) => !isStreamedText(event)),
        )
      : 0;
    if (at) await this.showPlace(at);
    else for (const event of events.slice(first)) this.tell(event);

    client.onStatus = (connected) => {
      this.online = connected;
      this.screen.refresh();
    };
    const subscriptions = [
      client.follow(sessionId, events.at(-1)?.seq ?? 0, (event) => this.tell(event)),
      client.watch({ sessionId, deltas: true }, (changes, whole) => {
        this.board.apply(changes, whole);
        this.onChange();
      }),
    ];
    this.screen.open();
    try {
      const detached = new Promise<void>((resolve) => {
        this.detach = resolve;
      });
      await Promise.race([detached, ...subscriptions.map(({ failed }) => failed)]);
    } finally {
      for (const subscription of subscriptions) subscription.stop();
      this.scrollback.endReply();
      this.screen.close();
    }
  }

  private newNarrator(): Narrator {
    return new Narrator({
      reply: (text) => this.scrollback.stream(text),
      aside: (text, style) => this.scrollback.say(text, style),
    });
  }

  private tell(event: SessionEvent): void {
    this.narrator.tell(event);
    if (event.kind === "turn_result") this.scrollback.endReply();
  }

  private async showPlace(at: number): Promise<void> {
    const narrator = this.newNarrator();
    const range = { afterSeq: Math.max(0, at - AROUND_A_HIT), limit: 2 * AROUND_A_HIT };
    for (const event of (await this.cli.persist("_acpmux/events", { sessionId: this.row.sessionId, ...range }))
      .events) {
      if (event.seq === at) this.scrollback.say(" found here ", "inverse");
      narrator.tell(event);
    }
    this.scrollback.say("… and from now on:");
  }

  private onChange(): void {
    const row = this.board.rows.get(this.row.sessionId);
    if (!row) {
      this.scrollback.say(`${this.row.name} was removed.`);
      this.asking?.gone.abort();
      return void (this.asking ?? this.detach());
    }
    // A queued prompt can be edited elsewhere, which leaves their number as it is.
    if (row.queued !== this.prompter.queue.length || (row.queued > 0 && row !== this.row))
      void this.prompter.refreshQueue(row);
    this.row = row;
    const { asking } = this;
    if (asking && !this.board.requests().some(({ permissionId }) => permissionId === asking.permissionId))
      asking.gone.abort();
    this.screen.refresh();
    void this.askNext();
  }

  private onKey(text: string | undefined, key: Key): void {
    const { editor } = this.prompter;
    const chord = editor.pasting ? undefined : `${key.ctrl ? "^" : ""}${key.name}`;
    let wantsRequests = false;
    if (chord === "^d" && !editor.text) return void this.detach();
    if (chord === "^c") this.interrupt();
    else if (chord === "^g") this.scrollback.say(KEYS);
    else if (chord === "^o") this.scrollback.say(this.narrator.folded || "Nothing is folded.");
    else wantsRequests = !this.prompter.press(chord, text, key);
    if (wantsRequests) this.passed.clear();
    this.screen.refresh();
    void this.askNext(wantsRequests);
  }

  private interrupt(): void {
    const { state, sessionId, turnId: promptId } = this.row;
    const { editor } = this.prompter;
    if (isOccupied(state))
      cancelTurn(this.cli, sessionId, promptId).catch((error) => this.scrollback.say(messageOf(error), "red"));
    else if (editor.text) editor.clear();
    else this.scrollback.say("No turn is running. Ctrl-D detaches.");
  }

  private async review(options: { stat: boolean }): Promise<void> {
    this.isReviewing = true;
    this.scrollback.endReply();
    this.screen.close();
    await review(this.cli, this.row, options).catch(
      (error) => hasReason(error, "interrupted") || this.scrollback.say(messageOf(error), "red"),
    );
    this.isReviewing = false;
    this.screen.open();
    this.onChange();
  }

  /** Unless it is `wanted`, no request comes between the person and what they are typing. */
  private async askNext(wanted = false): Promise<void> {
    const { editor } = this.prompter;
    const request = this.board.requests().find(({ permissionId }) => !this.passed.has(permissionId));
    if (!request || this.asking || this.isReviewing || (!wanted && (editor.text || editor.pasting))) return;
    this.passed.add(request.permissionId);
    this.asking = { permissionId: request.permissionId, gone: new AbortController() };
    try {
      const own = request.sessionId === this.row.sessionId;
      if (wanted || own || !(await isForItsParent(this.cli, request))) await this.ask(request, this.asking.gone.signal);
    } catch (error) {
      this.scrollback.say(
        hasReason(error, "interrupted") ? "It still waits. Tab brings it back." : messageOf(error),
        "yellow",
      );
    }
    this.asking = undefined;
    this.screen.open();
    this.onChange();
  }

  private async ask(request: PendingRequest, gone: AbortSignal): Promise<void> {
    const onKey = (_text: string, key: Key) => key.ctrl && key.name === "c" && this.interrupt();
    this.scrollback.endReply();
    this.screen.close();
    process.stdin.on("keypress", onKey);
    await decideInline(this.cli, request, gone).finally(() => process.stdin.off("keypress", onKey));
  }
}
