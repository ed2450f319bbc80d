/** Which of a provider's routes are its models'. The rest, such as files, batches and keys, are closed to a sandbox. */

/** ChatGPT has its backend's path where the others have a version. */
const VERSION = String.raw`(/v\d\w*|/backend-api/codex)?`;
/** Vertex and Azure put the account and the model before the action. */
const PLACE = String.raw`(/(projects|locations|publishers|deployments)/[\w.-]+)*`;
const MODEL = String.raw`(/models/[\w.@-]+|/v1internal)`;
const route = (action: string) => new RegExp(`^${VERSION}${PLACE}(${action})$`);

const GENERATES = route(
  `/messages|/responses(/compact)?|/chat/completions|/embeddings|${MODEL}:(generateContent|streamGenerateContent)`,
);
const FREE: Record<string, RegExp> = {
  POST: route(
    `/messages/count_tokens|/responses/input_tokens|${MODEL}:(countTokens|loadCodeAssist|retrieveUserQuota|listExperiments|fetchAdminControls)`,
  ),
  GET: route(String.raw`/models(/[\w.@-]+)?`),
};

/** `path` is what follows the base URL, without its query. */
export function kindOfRoute(method: string, path: string): "generates" | "free" | "other" {
  if (path.split("/").some((segment) => segment === "." || segment === "..")) return "other";
  if (method === "POST" && GENERATES.test(path)) return "generates";
  return FREE[method]?.test(path) ? "free" : "other";
}
