import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** Begins the line by which a host's bridge says that its daemon is there. `LINK_VERSION` follows. */
export const LINK_GREETING = "acpmux-link ";

/** The oldest release that speaks the same link. Both ends must name the same one. */
export const LINK_VERSION = "0.1.0";
