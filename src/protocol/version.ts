import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** Begins the line by which a host's bridge says that its daemon is there. The daemon's version follows. */
export const LINK_GREETING = "acpmux-link ";
