/**
 * The bytes by which a program that only copies ACP can tell that a turn begins or ends. Inside a JSON string their
 * quotes would be escaped, so no text can be taken for them.
 */
export const TURN_MARKS = { begins: '"session/prompt"', ends: '"stopReason"' };
