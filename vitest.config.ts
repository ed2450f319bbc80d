import { defineConfig } from "vitest/config";

const project = (name: string, testTimeout: number, retry = 0) => ({
  test: {
    name,
    retry,
    expect: { poll: { timeout: 20_000 } },
    include: [`test/${name}/**/*.test.ts`],
    testTimeout,
    hookTimeout: testTimeout,
  },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    globalSetup: ["test/released/build.mjs"],
    projects: [
      project("core", 60_000),
      // A real harness has timeouts of its own, which a busy machine can miss.
      project("live", 120_000, 1),
      project("system", 240_000),
      project("browser", 60_000),
    ],
  },
});
