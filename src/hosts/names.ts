/** A host's session goes by `HOST/name` or `HOST/id` here. No local name or id holds a slash. */

const NAMING_FIELDS = ["sessionId", "name", "parent", "sessionName", "reviewOf"];

export function splitName(qualified: string): { host: string; name: string } | undefined {
  const slash = qualified.indexOf("/");
  return slash < 0 ? undefined : { host: qualified.slice(0, slash), name: qualified.slice(slash + 1) };
}

/** A row, request, task, hit or receipt of a host's, as it reads here. */
export function qualify<Value extends object>(host: string, value: Value): Value {
  const entries = Object.entries(value).map(([field, inner]) => [
    field,
    NAMING_FIELDS.includes(field) && typeof inner === "string" ? `${host}/${inner}` : inner,
  ]);
  return { ...Object.fromEntries(entries), ...("state" in value && { host }) };
}
