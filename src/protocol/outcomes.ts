/** What a digest says has become of a session, in the order in which it counts them. */
export const OUTCOMES = [
  "landed",
  "proposed",
  "on_lead",
  "unlanded",
  "undone",
  "left_out",
  "finished",
  "unchanged",
  "blocked",
  "failed",
  "waiting",
  "working",
  "stopped",
  "idle",
  "removed",
] as const;
