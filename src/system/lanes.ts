/** Runs the work that shares a key one piece at a time, in the order in which it came. */
export class Lanes {
  private readonly last = new Map<string, Promise<unknown>>();

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(work);
    const over = result
      .catch(() => {})
      .then(() => this.last.get(key) === over && this.last.delete(key)) as Promise<unknown>;
    this.last.set(key, over);
    return result;
  }
}
