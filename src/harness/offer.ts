import type { SessionConfigOption, SessionMode } from "@agentclientprotocol/sdk";
import { dig, listAt, textAt } from "../protocol/json.js";

/** The modes, models and options that an agent offers. Stored, so that a sleeping session can show them. */
export interface Offer {
  modes: SessionMode[];
  /** From the older `models` field, which is set by `session/set_model`. */
  models: string[];
  configOptions: SessionConfigOption[];
  /** The agent's slash commands and skills. */
  commands?: { name: string; description: string }[];
}

export const NO_OFFER: Offer = { modes: [], models: [], configOptions: [] };

/** Reads the result of opening a session, whatever an agent put there. */
export function readOffer(result: unknown): Offer {
  return {
    modes: listAt(result, "modes", "availableModes").flatMap((mode) => {
      const id = textAt(mode, "id");
      return id ? [{ id, name: textAt(mode, "name") ?? id, description: textAt(mode, "description") }] : [];
    }),
    models: listAt(result, "models", "availableModels").flatMap((model) => textAt(model, "modelId") ?? []),
    configOptions: readConfigOptions(result),
  };
}

export function readConfigOptions(holder: unknown): SessionConfigOption[] {
  return listAt(holder, "configOptions").filter((option) => textAt(option, "id")) as SessionConfigOption[];
}

export function readCommands(update: unknown): Offer["commands"] {
  return listAt(update, "availableCommands").flatMap((command) => {
    const name = textAt(command, "name");
    return name ? [{ name, description: textAt(command, "description")?.slice(0, 200) ?? "" }] : [];
  });
}

export function optionFor(offer: Offer, category: "mode" | "model" | "thought_level"): SessionConfigOption | undefined {
  const { configOptions } = offer;
  return (
    configOptions.find(({ id }) => id === category) ?? configOptions.find((option) => option.category === category)
  );
}

/** An option's values, whether or not they come in groups. */
export function valuesOf(option: SessionConfigOption | undefined): string[] {
  return listAt(option, "options")
    .flatMap((entry) => (dig(entry, "options") ? listAt(entry, "options") : [entry]))
    .flatMap((entry) => textAt(entry, "value") ?? []);
}

export function modeIds(offer: Offer): string[] {
  return offer.modes.length > 0 ? offer.modes.map(({ id }) => id) : valuesOf(optionFor(offer, "mode"));
}

export function modelIds(offer: Offer): string[] {
  const option = optionFor(offer, "model");
  return option ? valuesOf(option) : offer.models;
}
