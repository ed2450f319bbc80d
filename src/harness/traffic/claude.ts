/** Where Claude sends its model requests. */

import type { ModelTraffic, TrafficContext } from "../family.js";

export function claudeTraffic({ env }: TrafficContext): ModelTraffic | undefined {
  const keys = [env.ANTHROPIC_API_KEY, env.ANTHROPIC_AUTH_TOKEN, env.CLAUDE_CODE_OAUTH_TOKEN].flatMap(
    (key) => key || [],
  );
  return {
    routes: [{ name: "anthropic", upstream: env.ANTHROPIC_BASE_URL || "https://api.anthropic.com", keys }],
    redirect: ({ anthropic = "" }) => ({ env: { ANTHROPIC_BASE_URL: anthropic } }),
  };
}
