import type { Host } from "../../hosts/host.js";
import { qualify } from "../../hosts/names.js";
import type { Digest, digestMethods } from "../../protocol/methods/digest.js";
import { clock } from "../../system/clock.js";
import type { Handlers } from "./handler.js";
import { hostsInView } from "./handler.js";

export const digestHandlers: Handlers<keyof typeof digestMethods> = {
  async "_acpmux/digest"({ sessionId, sinceSeconds }, call) {
    const { sessions, views } = call.hub;
    const named = sessionId === undefined ? undefined : sessions.get(sessionId);
    const all = sessions.all();
    const roots = named ? [named] : all.filter(({ parent }) => !parent || !sessions.has(parent));
    const since =
      sinceSeconds === undefined && named ? named.record.createdAt : clock.now() - (sinceSeconds ?? 86_400) * 1000;
    const elsewhere = (named ? [] : hostsInView(call)).map(async (host) =>
      teamsOnHost(host, await host.ask("_acpmux/digest", { sinceSeconds })),
    );
    const teams = await Promise.all([views.digest(roots, { since, withRemovedTeams: !named }), ...elsewhere]);
    return { since, until: clock.now(), teams: teams.flat() };
  },
};

export function teamsOnHost({ name }: Host, digest: Digest | undefined): Digest["teams"] {
  return (digest?.teams ?? []).map((team) => ({
    ...qualify(name, team),
    members: team.members.map((member) => ({
      ...qualify(name, member),
      waiting: member.waiting.map((request) => qualify(name, request)),
    })),
  }));
}
