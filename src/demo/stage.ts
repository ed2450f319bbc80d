/** What a scripted agent can do. No model is involved: each part is a function. */
export interface Stage {
  say(text: string): Promise<void>;
  /** Calls one of the real `acpmux` MCP tools. A refusal comes back as `{error}`. */
  tool(name: string, args: Record<string, unknown>): Promise<ToolResult>;
  /** Asks for permission as a harness would, and says whether it was given. */
  permission(toolCall: { kind: "edit" | "execute"; title: string; path?: string; text?: string }): Promise<boolean>;
  /** Asks as Claude's AskUserQuestion does. */
  question(header: string, prompt: string, options: Record<string, string>): Promise<string | undefined>;
  write(path: string, text: string): void;
  /** Reports a model request that cost that much, and says whether the turn may go on. */
  spend(dollars: number): Promise<boolean>;
}

interface ToolResult {
  error?: { reason: string; message: string };
  levelFrom?: string;
  lastReply?: string;
  timedOut?: boolean;
  sessions?: { state: string; questions: { permissionId: string; items: { id: string; prompt: string }[] }[] }[];
}

/** Each part, by words of the prompt that it answers. The first that fits is played. */
export type Script = Record<string, (stage: Stage) => Promise<void>>;
