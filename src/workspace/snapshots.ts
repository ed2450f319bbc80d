import { Lanes } from "../system/lanes.js";
import type { Checkout } from "./checkout.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

interface Kept {
  latest: Snapshot;
  /** The snapshot of the checkout's latest land, which may still be under way. */
  landing?: Snapshot;
}

/** Takes each checkout's snapshots one at a time, and keeps only those that may still be in use. */
export class Snapshots {
  private readonly kept = new Map<string, Kept>();
  private readonly lanes = new Lanes();

  take(checkout: Checkout, { forLand = false } = {}): Promise<Snapshot> {
    const { name, objects } = checkout;
    return this.lanes.run(name, async () => {
      const before = this.kept.get(name);
      // Git may have counted on an object of another checkout's pack, and that pack may have been dropped meanwhile.
      const latest = await takeSnapshot(checkout, before?.latest).catch((error) =>
        checkout.worktree.clone ? Promise.reject(error) : takeSnapshot(checkout),
      );
      const landing = forLand ? latest : before?.landing;
      this.kept.set(name, { latest, landing });
      objects.dropPacks(
        name,
        [latest, before?.latest, landing].flatMap((snapshot) => snapshot?.pack ?? []),
      );
      return latest;
    });
  }

  forget({ name, objects }: Checkout): void {
    this.kept.delete(name);
    objects.dropPacks(name);
    objects.dropCheckpoints(name);
  }
}
