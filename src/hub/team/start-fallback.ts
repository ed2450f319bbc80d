/** The fallback that a new session gets. */

import type { Harness } from "../../config/catalog.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Uses } from "../services.js";
import type { Draft, StartRequest } from "./start-draft.js";

/**
 * The one that is named, else its preset's, else that of the session that it comes from. Only one that the request
 * names is refused for being what the session runs on already, since the others were not written for this session.
 */
export function fallbackAtStart(
  { catalog, config }: Uses<"catalog" | "config">,
  request: StartRequest,
  draft: Draft,
): { harness: Harness; model: string | null } | undefined {
  const inherited = (draft.source ?? draft.starter)?.record.fallback;
  const [name, ...path] = draft.work.fallback?.split("/") ?? [];
  const choice = name === undefined ? inherited : { harness: name, model: path.join("/") || null };
  if (!choice) return undefined;
  if (choice.harness === draft.harness.name && (choice.model === null || choice.model === draft.model)) {
    if (request.fallback === undefined) return undefined;
    throw new AcpmuxError(
      "request.invalid",
      `The session runs on ${request.fallback} already. As its fallback, name another harness, or ${choice.harness}/MODEL with another model.`,
    );
  }
  try {
    const harness = catalog.resolve(choice.harness, draft.env);
    const { defaults } = config.current;
    const standard = defaults.get(harness.name) ?? defaults.get(harness.family.name);
    return { harness, model: choice.model ?? standard?.model ?? null };
  } catch (error) {
    // A team goes on starting workers after its fallback has been uninstalled.
    if (name === undefined) return undefined;
    throw error;
  }
}
