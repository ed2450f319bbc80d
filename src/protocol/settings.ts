import { z } from "zod";
import { readAmount } from "./budgets.js";
import { policy } from "./rows.js";

const count = z.number().int().min(1).max(100_000);

/** Every setting is the person's alone, which is why they live in the database and not in config.json. */
export const settingsSchema = z.object({
  "agents.subsessions.answerQuestions": z
    .boolean()
    .default(false)
    .describe(
      "Let sessions answer their sub-sessions' questions. Permissions, plans and lasting grants still wait for you.",
    ),
  "agents.subsessions.answerCodexQuestions": z
    .boolean()
    .default(false)
    .describe("Let them answer Codex's blocking questions too, unless an item is secret."),
  "agents.subsessions.maxDepth": count.default(10).describe("How many generations a tree may have below its root."),
  "agents.subsessions.maxChildren": count
    .default(1000)
    .describe("How many children a session may have, stopped ones aside."),
  "agents.subsessions.maxRunning": count
    .default(16)
    .describe("How many children of one parent work at once. More queue."),
  "agents.allowWiderPolicy": z
    .boolean()
    .default(false)
    .describe("Let a session start children under a wider policy than its own."),
  "sessions.allowFullAccess": z.boolean().default(true).describe("Let sessions enter a harness's full-access mode."),
  "sessions.startLevel": z
    .enum(["asking", "full"])
    .default("asking")
    .describe("The mode of a session with no starter. Full applies in trusted folders only."),
  "sessions.sandbox": z.enum(["off", "always"]).default("off").describe("With always, every new session is sandboxed."),
  "sessions.meter": z
    .enum(["auto", "always", "off"])
    .default("auto")
    .describe("Which sessions reach their model through the meter. With auto, those in a sandbox or under a budget."),
  "sessions.maxLive": z
    .number()
    .int()
    .min(0)
    .max(100_000)
    .default(0)
    .describe("How many agents run at once. With 0, free memory decides."),
  "sessions.dailyBudget": z
    .union([z.number().min(0), z.string()])
    .transform((value) => (typeof value === "string" && /^[\d.]*$/.test(value) ? Number(value) : value))
    .refine(
      (value) =>
        typeof value === "number" ? value >= 0 : readAmount(value) !== undefined && !readAmount(value)?.seconds,
      "give dollars, such as 20, or tokens, such as 5M tokens",
    )
    .default(0)
    .describe(
      "What all sessions together may spend in a day: dollars, or tokens such as 5M. With 0 there is no limit.",
    ),
  "local.maxPolicy": policy
    .default("approve-all")
    .describe("The widest policy that a local client may start a session with."),
  "web.allowedHosts": z
    .string()
    .trim()
    .toLowerCase()
    .max(4096)
    .regex(/^[\w.,\s-]*$/, "give host names without a scheme or port, separated by commas")
    .default("")
    .describe("The host names, besides localhost, under which the dashboard is served. Separate them with commas."),
});

export type UserSettings = z.infer<typeof settingsSchema>;
export type SettingKey = keyof UserSettings;

export const DEFAULT_SETTINGS: UserSettings = settingsSchema.parse({});

export const settingRow = z.object({
  key: z.string(),
  value: z.union([z.boolean(), z.number(), z.string()]),
  default: z.union([z.boolean(), z.number(), z.string()]),
  description: z.string(),
});
export type SettingRow = z.infer<typeof settingRow>;

export function allowedHostNames(settings: UserSettings): string[] {
  return settings["web.allowedHosts"].split(/[,\s]+/).filter(Boolean);
}
