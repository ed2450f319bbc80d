import type { Key } from "node:readline";
import { randomKey } from "../../client/connect.js";
import { messageOf } from "../../protocol/errors.js";
import type { SessionEvent } from "../../protocol/events.js";
import { promptText } from "../../protocol/events.js";
import type { Result } from "../../protocol/methods/index.js";
import type { Row } from "../../protocol/rows.js";
import type { Cli } from "../cli.js";
import type { Style } from "../output.js";
import { LineEditor } from "./line-editor.js";

const SETTINGS = ["model", "effort", "mode"] as const;

export const KEYS = [
  "Enter sends, or queues behind a running turn. Alt-Enter adds a line.",
  "^S sends into the running turn now.  ^R takes the last queued prompt back, to edit.",
  "Tab completes /commands and @files, or else brings back what waits.",
  "^O unfolds the last output.  ^C cancels the turn.  ^D detaches.",
  ":model, :effort and :mode show the choices, or switch to one.",
  ":diff shows its work, and :land lands it. Begin with :: to send a colon.",
].join("\n");

/** The prompt line of `attach`: what is typed there, its completions, and the session's queue. */
export class Prompter {
  editor: LineEditor;
  queue: Result<"_acpmux/queue">["queue"] = [];
  completions: { word: string; detail?: string }[] = [];
  private sendsNow = false;

  constructor(
    private readonly cli: Cli,
    private readonly sessionId: string,
    private readonly view: {
      say(text: string, style?: Style): void;
      refresh(): void;
      review(options: { stat: boolean }): Promise<void>;
    },
  ) {
    this.editor = this.editorWith([]);
  }

  /** The journal is the history, so it outlasts this command. */
  recall(events: SessionEvent[]): void {
    const own = events.flatMap((event) =>
      event.kind === "user_message" && event.by !== "session" && event.by !== "daemon" ? promptText(event.prompt) : [],
    );
    this.editor = this.editorWith(own.reverse());
  }

  /** False if the key is not the prompt line's. */
  press(chord: string | undefined, text: string | undefined, key: Key): boolean {
    const [completion] = this.completions;
    if (chord === "tab" && !completion) return false;
    if (chord === "tab") this.editor.replaceWord(`${completion?.word} `);
    else if (chord === "^r") void this.attempt(() => this.takeBack());
    else {
      this.sendsNow = chord === "^s";
      if (this.sendsNow) this.editor.press("\r", { name: "return" });
      else this.editor.press(text, key);
    }
    void this.complete();
    return true;
  }

  async refreshQueue({ queued }: Row): Promise<void> {
    const listed =
      queued > 0
        ? await this.cli.call("_acpmux/queue", { sessionId: this.sessionId }).catch(() => undefined)
        : undefined;
    this.queue = listed?.queue ?? [];
    this.view.refresh();
  }

  private editorWith(history: string[]): LineEditor {
    return new LineEditor((text) => void this.attempt(() => this.send(text), text), history);
  }

  private async attempt(work: () => Promise<unknown>, typed = ""): Promise<void> {
    await work().catch((error) => {
      this.view.say(messageOf(error), "red");
      this.editor.insert(typed);
    });
    this.view.refresh();
  }

  private async send(typed: string): Promise<unknown> {
    const { sessionId, sendsNow } = this;
    if (/^\s*:\s*\p{L}/u.test(typed)) return this.obey(typed.trim().slice(1).trim().split(/\s+/));
    const prompt = typed.replace(/^::/, ":");
    return this.cli.persist("_acpmux/send", { sessionId, prompt, promptId: randomKey(), now: sendsNow || undefined });
  }

  private async obey([name, value, ...more]: string[]): Promise<void> {
    const { sessionId } = this;
    if ((name === "diff" || name === "land") && !value) return this.view.review({ stat: name === "land" });
    const setting = SETTINGS.find((each) => each === name);
    if (!setting || more.length > 0)
      throw new Error(
        "That is no command, so nothing was sent. There are :diff, :land, and :model, :effort and :mode with one value. :: sends a colon.",
      );
    const client = await this.cli.client();
    if (value) await client.call(`_acpmux/set_${setting}`, { sessionId, model: value, effort: value, mode: value });
    const info = await client.call("_acpmux/info", { sessionId });
    return this.view.say(
      `${setting}: ${info[setting] ?? "its own"}${value ? "" : `. There are ${info[`${setting}s`]?.join(", ") || "no others"}.`}`,
    );
  }

  private async takeBack(): Promise<void> {
    const last = this.queue.at(-1);
    if (!last) return this.view.say("Nothing is queued.");
    await this.cli.call("_acpmux/queue/edit", { sessionId: this.sessionId, promptId: last.promptId, prompt: null });
    this.editor.insert(promptText(last.prompt));
  }

  private async complete(): Promise<void> {
    const { word, text } = this.editor;
    this.completions = [];
    if (!word.startsWith("@") && !(word.startsWith("/") && text === word)) return;
    const found = await this.cli.call("_acpmux/complete", { sessionId: this.sessionId, word }).catch(() => undefined);
    if (this.editor.word === word) this.completions = found?.completions ?? [];
    this.view.refresh();
  }
}
