const KiB = 1024;
const MiB = 1024 * KiB;

/** Every fixed limit. docs/limits.md lists them for users. */
export const LIMITS = {
  agentLineBytes: 64 * MiB,
  requestBytes: 32 * MiB,
  requestDepth: 64,
  configBytes: MiB,
  queuedPrompts: 1000,
  pageEvents: 1000,
  pageBytes: 4 * MiB,
  clientBacklogBytes: MiB,
  answerItems: 64,
  answerValues: 64,
  answerValueBytes: 4096,
  replyChars: 16_000,
  titleChars: 300,
  reportChars: 8000,
  reviewChars: 100_000,
  holdRounds: 4,
  diffBytes: 16 * MiB,
  largeFileBytes: 1024 * MiB,
  toolPatchChars: 30_000,
  toolFiles: 200,
  weakenedFiles: 100,
  commandOutputChars: 16_000,
  openHosts: 20,
  protectedPaths: 500,
  sandboxConnections: 64,
  sandboxCalls: 256,
  sandboxRequestBytes: 4 * MiB,
  lookSeconds: 20,
  checkpoints: 100,
  checkpointBytes: 128 * MiB,
  allCheckpointsBytes: 256 * MiB,
  landRounds: 5,
  warmCheckouts: 8,
  warmCheckoutSeconds: 3600,
  retries: 12,
  repeatedFailures: 5,
  newsChars: 1200,
  searchedOutputChars: 8000,
  toolWaitSeconds: 49,
  openTasks: 50,
  receiptDays: 30,
  inviteSeconds: 300,
  relinkSeconds: 30,
} as const;

export function mebibytes(bytes: number): string {
  return `${bytes / MiB} MiB`;
}
