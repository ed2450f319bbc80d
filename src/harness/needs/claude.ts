/** What Claude needs in a sandbox. */

import { join } from "node:path";
import { dig, type JsonObject, textAt } from "../../protocol/json.js";
import type { SandboxNeeds } from "../family.js";
import type { Luggage } from "./luggage.js";
import { carryServers } from "./mcp-servers.js";
import {
  admittedVariables,
  carryHooks,
  entriesAt,
  https,
  json,
  knownSettings,
  pick,
  settingsIn,
  under,
  words,
} from "./settings.js";

export const ANTHROPIC_API = "https://api.anthropic.com";
export const CLAUDE_SIGN_IN = ".claude/.credentials.json";

const SETTINGS = {
  needed: `permissions hooks disableAllHooks allowedHttpHookUrls httpHookAllowedEnvVars env apiKeyHelper model availableModels
    modelOverrides fallbackModel effortLevel alwaysThinkingEnabled fastMode outputStyle language agent attribution
    includeCoAuthoredBy includeGitInstructions respectGitignore claudeMdExcludes autoMemoryEnabled autoCompact* autoMode
    disable* useAutoModeDuringPlan plansDirectory enabledPlugins skillOverrides enableAllProjectMcpServers
    enabledMcpjsonServers allowedMcpServers deniedMcpServers forceLogin* sandbox defaultShell skipWebFetchPreflight`,
  idle: `statusLine theme tui editorMode verbose spinner* show* voice* feedback* autoUpdate* cleanupPeriodDays fileSuggestion
    skipDangerousModePermissionPrompt preferredNotifChannel promptSuggestionEnabled extraKnownMarketplaces`,
};
/** The rest of `.claude.json` is the history and the MCP servers of the person's other projects. */
const ACCOUNT = words("oauthAccount primaryApiKey hasCompletedOnboarding userID");
const PROJECT_CHOICES =
  words(`allowedTools hasTrustDialogAccepted hasClaudeMdExternalIncludesApproved enabledMcpjsonServers
  disabledMcpjsonServers disabledMcpServers`);

export const CLAUDE_NEEDS: SandboxNeeds = {
  endpoints(env, read) {
    const own = textAt(json(read(".claude/settings.json")), "env", "ANTHROPIC_BASE_URL") ?? env.ANTHROPIC_BASE_URL;
    return [own || ANTHROPIC_API, ...(read(CLAUDE_SIGN_IN) ? https("platform.claude.com", "api.anthropic.com") : [])];
  },
  quiet: ["api.anthropic.com", "statsig.anthropic.com", "mcp-proxy.anthropic.com", "downloads.claude.ai"],
  variables: () =>
    words(`ANTHROPIC_* CLAUDE_CODE_* MAX_THINKING_TOKENS MAX_MCP_OUTPUT_TOKENS BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS
      BASH_MAX_OUTPUT_LENGTH MCP_TIMEOUT MCP_TOOL_TIMEOUT API_TIMEOUT_MS ENABLE_TOOL_SEARCH DISABLE_TELEMETRY
      DISABLE_AUTOUPDATER DISABLE_ERROR_REPORTING DISABLE_PROMPT_CACHING`),
  env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  shared: under(".claude", "CLAUDE.md rules skills agents commands hooks output-styles plugins"),
  carry(luggage) {
    const { project, root } = luggage;
    const settingsOf = (file: string) => (text: string | undefined) =>
      JSON.stringify(carrySettings(luggage, text, file));
    luggage.write(
      ".claude/settings.json",
      settingsOf("~/.claude/settings.json")(luggage.read(".claude/settings.json")),
    );
    luggage.copyIgnored(".claude/settings.local.json", settingsOf(".claude/settings.local.json"));
    luggage.copyIgnored("CLAUDE.local.md");
    carryHooks(luggage, dig(json(luggage.read(join(project, ".claude/settings.json"))), "hooks"));

    const state = settingsIn(luggage.read(".claude.json"), "~/.claude.json");
    const own = dig(state, "projects", project);
    const choices = { ...pick(own, PROJECT_CHOICES), mcpServers: carryServers(luggage, dig(own, "mcpServers")) };
    const mcpServers = carryServers(luggage, state.mcpServers);
    luggage.write(
      ".claude.json",
      JSON.stringify({ ...pick(state, ACCOUNT), mcpServers, projects: { [root]: choices } }),
    );
    const signedIn = entriesAt(json(luggage.read(CLAUDE_SIGN_IN)), "mcpOAuth");
    for (const [key] of signedIn)
      luggage.leaveOut(`the sign-in of the MCP server ${key.split("|")[0]}`, "it is a token");

    const rules = luggage.list(".claude/rules").map((name) => `.claude/rules/${name}`);
    // Claude itself follows a project's imports out of the project only once the person has agreed to that.
    const agreed = dig(own, "hasClaudeMdExternalIncludesApproved") ? under(project, "CLAUDE.md .claude/CLAUDE.md") : [];
    for (const file of [".claude/CLAUDE.md", ...rules, join(project, "CLAUDE.local.md"), ...agreed])
      luggage.showImports(file);
    carryMemory(luggage);
  },
  signIn: CLAUDE_SIGN_IN,
  signInFields: ["claudeAiOauth"],
};

function carrySettings(luggage: Luggage, text: string | undefined, file: string): JsonObject {
  const settings = knownSettings(luggage, file, settingsIn(text, file), SETTINGS);
  carryHooks(luggage, settings.hooks);
  if (luggage.travels && settings.apiKeyHelper) {
    luggage.leaveOut(`apiKeyHelper in ${file}`, "no key goes to a runner: set ANTHROPIC_API_KEY here");
    settings.apiKeyHelper = undefined;
  }
  luggage.showScripts(textAt(settings, "apiKeyHelper") ?? "", "apiKeyHelper");
  return settings.env ? { ...settings, env: admittedVariables(luggage, settings.env, file) } : settings;
}

/** The memory is a copy, since Claude writes it, and what a sandbox wrote must not instruct a session outside. */
function carryMemory(luggage: Luggage): void {
  const memoryOf = (folder: string) => `.claude/projects/${folder.replace(/[^a-zA-Z0-9]/g, "-")}/memory`;
  for (const name of luggage.list(memoryOf(luggage.project))) {
    const text = luggage.read(`${memoryOf(luggage.project)}/${name}`);
    if (text !== undefined) luggage.write(`${memoryOf(luggage.root)}/${name}`, text);
  }
}
