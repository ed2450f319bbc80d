/** Follows a land from a worker, through its leads, to the person's branch. */

import { lineage } from "../../authority/standing.js";
import type { Reach } from "../../protocol/methods/digest.js";
import { type Landed, landed as landedSchema } from "../../protocol/rows.js";
import type { Journal } from "../../store/journal.js";
import type { Session } from "../session/session.js";

interface PastLand {
  at: number;
  landed: Landed;
  undoneAt?: number;
}

/** A session, removed or not, as far as its lands go. It is part of a stored format. */
export interface Lander {
  id: string;
  name: string;
  /** Ids, from its parent upwards. */
  ancestors: string[];
  branch?: string;
  /** Oldest first. */
  lands: PastLand[];
}

const MOST_LANDS = 100;
const OWN_BRANCHES = "acpmux/";

/** A record's `landed` is replaced by each land and undo, so the journal is read again only then. */
const known = new WeakMap<object, PastLand[]>();

export function landerOf(journal: Journal, session: Session): Lander {
  const { id, name, worktree, landed } = session.record;
  const lands = landed ? (known.get(landed) ?? readLands(journal, session)) : [];
  const isCommitted = journal.committedSeq(session.record.journalId) === journal.lastSeq(session.record.journalId);
  if (landed && isCommitted) known.set(landed, lands);
  const ancestors = lineage<Session>(session).flatMap((each) => (each === session ? [] : each.id));
  return { id, name, ancestors, branch: worktree?.branch, lands };
}

function readLands(journal: Journal, { record }: Session): PastLand[] {
  const lands: PastLand[] = [];
  for (const event of journal.read(record.journalId, { kinds: ["landed", "undone"] })) {
    if (event.kind === "landed" && event.files > 0) lands.push({ at: event.at, landed: landedSchema.parse(event) });
    if (event.kind !== "undone") continue;
    const { commit, target, dependents } = event;
    // An undo takes back the latest land, and those that went on together with it.
    const isTakenBack = (land: PastLand) =>
      land === lands.at(-1) || record.parts?.some(({ to, undone }) => undone && to === land.landed.commit);
    for (const land of lands.filter((each) => !each.undoneAt && isTakenBack(each)))
      Object.assign(land, { undoneAt: event.at, landed: { ...land.landed, undone: { commit, target }, dependents } });
  }
  const latest = record.landed as Landed;
  const last = lands.at(-1);
  if (last?.landed.commit === latest.commit) last.landed = { ...latest, ...last.landed, undone: latest.undone };
  else if (latest.files > 0) lands.push({ at: record.updatedAt, landed: latest });
  return lands.slice(-MOST_LANDS);
}

/** `at` is when the work last moved. `find` gives only the sessions that the reader may know of. */
export function reachOf(
  worker: Lander,
  land: PastLand,
  find: (id: string) => Lander | undefined,
): Reach & Pick<Landed, "undone"> & { at: number } {
  const carriers = [worker];
  let [carrier, step] = [worker, land];
  for (;;) {
    const { target, url, undone } = step.landed;
    const lead = carrier === worker ? undefined : carrier.name;
    const holder = url ? undefined : holderOf(carrier, target, find);
    const { at } = step;
    const next = holder?.lands.find((each) => each.at >= at);
    const isLeftOut = carriers.some(({ id, name }) => next?.landed.without?.some((each) => [id, name].includes(each)));
    if (holder && next && isLeftOut) {
      const { commit, target: rest } = next.landed;
      return { status: "left_out", target, lead: holder.name, at: next.at, undone: { commit, target: rest } };
    }
    if (undone) return { status: "undone", target: undone.target, lead, at: step.undoneAt ?? at, undone };
    if (!holder) return { status: url ? "proposed" : "landed", target, lead, at };
    if (!next) return { status: "on_lead", target, lead: holder.name, at };
    carriers.push(holder);
    [carrier, step] = [holder, next];
  }
}

/** The ancestor whose branch that is. One that has had a fresh worktree since may have a branch of another name. */
function holderOf({ ancestors }: Lander, target: string, find: (id: string) => Lander | undefined): Lander | undefined {
  const leads = ancestors.flatMap((id) => find(id) ?? []).filter(({ branch }) => branch);
  return leads.find(({ branch }) => branch === target) ?? (target.startsWith(OWN_BRANCHES) ? leads[0] : undefined);
}
