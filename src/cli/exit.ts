import { AcpmuxError, type Reason } from "../protocol/errors.js";

export const EXIT = {
  done: 0,
  failed: 1,
  usage: 2,
  timeout: 3,
  noSession: 4,
  needsPerson: 5,
  interrupted: 130,
} as const;

const EXIT_OF_REASON: Partial<Record<Reason, number>> = {
  usage: EXIT.usage,
  "request.invalid": EXIT.usage,
  timeout: EXIT.timeout,
  "session.not_found": EXIT.noSession,
  "prompt.pending": EXIT.needsPerson,
  interrupted: EXIT.interrupted,
};

export function exitCodeOf({ reason }: AcpmuxError): number {
  return EXIT_OF_REASON[reason] ?? EXIT.failed;
}

export function usageError(message: string): AcpmuxError {
  return new AcpmuxError("usage", message);
}

export function interrupted(message = "Interrupted."): AcpmuxError {
  return new AcpmuxError("interrupted", message);
}
