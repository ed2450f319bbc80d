import type { Connection } from "./connection.js";

interface Pausable {
  pause(): unknown;
  resume(): unknown;
}

const BURST = 4;

/**
 * Feeds a client's requests to its connection a few at a time, and only while it reads the responses. So a client
 * that writes without reading fills its own socket, not the daemon's memory, and others are served in between.
 */
export class IncomingMessages {
  private waiting: string[] = [];
  private next = 0;

  constructor(
    private readonly connection: Connection,
    private readonly source: Pausable,
  ) {}

  push(messages: string[]): void {
    const idle = this.waiting.length === 0;
    this.waiting = idle ? messages : this.waiting.concat(messages);
    if (idle) this.serve();
  }

  private serve(): void {
    const { connection } = this;
    for (
      let served = 0;
      served < BURST && this.next < this.waiting.length && !connection.outlet.congested();
      served++
    ) {
      connection.receive(this.waiting[this.next++] ?? "");
    }
    if (this.next < this.waiting.length) {
      this.source.pause();
      connection.outlet.whenDrained(() => this.serve());
      return;
    }
    this.waiting = [];
    this.next = 0;
    this.source.resume();
  }
}
