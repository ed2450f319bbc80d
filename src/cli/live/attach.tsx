import type { Key } from "node:readline";
import wrapAnsi from "wrap-ansi";
import { Board } from "../../client/board.js";
import { randomKey } from "../../client/connect.js";
import { hasReason, messageOf } from "../../protocol/errors.js";
import type { PendingRequest, Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import type { Cli } from "../cli.js";
import { decideInline } from "../decide-inline.js";
import { Narrator } from "../narrator.js";
import { out, plain, type Style } from "../output.js";
import { isForItsParent } from "../request-queue.js";
import { AttachView } from "./attach-view.js";
import { LineEditor } from "./line-editor.js";
import { Screen } from "./screen.js";

const RECENT_EVENTS = 300;

/** One session on the terminal: its transcript in the scrollback, and under it a status line and a prompt. */
export class Attachment {
  private readonly board = new Board();
  private readonly editor = new LineEditor((text) => void this.send(text));
  private readonly screen = new Screen({
    onKey: (text, key) => this.onKey(text, key),
    render: (size) => {
      const { row, openLine, editor, online } = this;
      return <AttachView {...{ row, openLine, editor, online, size }} waiting={this.board.requests().length} />;
    },
  });
  private openLine = "";
  private online = true;
  /** Requests that were put off, or are for a parent to answer. Tab brings them back. */
  private readonly passed = new Set<string>();
  private asking: { permissionId: string; gone: AbortController } | undefined;
  private detach = () => {};

  constructor(
    private readonly cli: Cli,
    private row: Row,
  ) {}

  /** Resolves when the person detaches. */
  async run(): Promise<void> {
    const { sessionId } = this.row;
    const client = await this.cli.client();
    const narrator = new Narrator({
      reply: (text) => this.stream(text),
      aside: (text, style) => this.say(text, style),
    });
    const { events, hasMore } = await this.cli.persist("_acpmux/events", { sessionId, limit: RECENT_EVENTS });
    if (hasMore) this.say(`… \`acpmux session export ${this.row.name}\` has what came before.`);
    for (const event of events) narrator.tell(event);
    client.onStatus = (connected) => {
      this.online = connected;
      this.screen.refresh();
    };
    const subscriptions = [
      client.follow(sessionId, events.at(-1)?.seq ?? 0, (event) => {
        narrator.tell(event);
        if (event.kind === "turn_result") this.endLine();
      }),
      client.watch({ sessionId }, (changes, whole) => {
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
      this.endLine();
      this.screen.close();
    }
  }

  private onChange(): void {
    const row = this.board.rows.get(this.row.sessionId);
    if (!row) {
      this.say(`${this.row.name} was removed.`);
      this.asking?.gone.abort();
      return void (this.asking ?? this.detach());
    }
    this.row = row;
    const { asking } = this;
    if (asking && !this.board.requests().some(({ permissionId }) => permissionId === asking.permissionId))
      asking.gone.abort();
    this.screen.refresh();
    void this.askNext();
  }

  private onKey(text: string | undefined, key: Key): void {
    const chord = this.editor.pasting ? undefined : `${key.ctrl ? "^" : ""}${key.name}`;
    if (chord === "^d" && !this.editor.text) return void this.detach();
    if (chord === "^c") this.interrupt();
    else if (chord === "tab") this.passed.clear();
    else this.editor.press(text, key);
    this.screen.refresh();
    void this.askNext(chord === "tab");
  }

  private interrupt(): void {
    const { state, sessionId } = this.row;
    if (isOccupied(state)) {
      this.cli.call("session/cancel", { sessionId }).catch((error) => this.say(messageOf(error), "red"));
    } else if (this.editor.text) this.editor.clear();
    else this.say("No turn is running. Ctrl-D detaches.");
  }

  private async send(prompt: string): Promise<void> {
    const queues = this.row.state === "working" || this.row.state === "input";
    try {
      await this.cli.persist("_acpmux/send", { sessionId: this.row.sessionId, prompt, promptId: randomKey() });
      if (queues) this.say(`· queued: ${prompt}`);
    } catch (error) {
      this.say(messageOf(error), "red");
      this.editor.insert(prompt);
    }
  }

  /** Unless it is `wanted`, no request comes between the person and what they are typing. */
  private async askNext(wanted = false): Promise<void> {
    const request = this.board.requests().find(({ permissionId }) => !this.passed.has(permissionId));
    if (!request || this.asking || (!wanted && (this.editor.text || this.editor.pasting))) return;
    this.passed.add(request.permissionId);
    this.asking = { permissionId: request.permissionId, gone: new AbortController() };
    try {
      const own = request.sessionId === this.row.sessionId;
      if (wanted || own || !(await isForItsParent(this.cli, request))) await this.ask(request, this.asking.gone.signal);
    } catch (error) {
      this.say(hasReason(error, "interrupted") ? "It still waits. Tab brings it back." : messageOf(error), "yellow");
    }
    this.asking = undefined;
    this.screen.open();
    this.onChange();
  }

  private async ask(request: PendingRequest, gone: AbortSignal): Promise<void> {
    const onKey = (_text: string, key: Key) => key.ctrl && key.name === "c" && this.interrupt();
    this.endLine();
    this.screen.close();
    process.stdin.on("keypress", onKey);
    await decideInline(this.cli, request, gone).finally(() => process.stdin.off("keypress", onKey));
  }

  /** Only the last row of a reply is still drawn again. The rows above it go to the scrollback as they fill. */
  private stream(piece: string): void {
    const text = wrapAnsi(this.openLine + plain(piece), process.stdout.columns || 80, { hard: true, trim: false });
    const end = text.lastIndexOf("\n") + 1;
    this.openLine = text.slice(end);
    this.screen.print(text.slice(0, end));
  }

  private endLine(): void {
    if (this.openLine) this.stream("\n");
  }

  private say(text: string, style: Style = "dim"): void {
    this.endLine();
    this.screen.print(`${out.paint(style, plain(text))}\n`);
  }
}
