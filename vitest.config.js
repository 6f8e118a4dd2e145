import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** Tests that need a program beyond git and the shell, mock a module, or wait for seconds. */
const SLOW = ["test/{e2e,soak}/**/*.test.ts", "test/**/*.slow.test.ts"];

/** The soak takes longest, and would otherwise start last and run alone. */
class SoakFirst extends BaseSequencer {
  async sort(files) {
    const isSoak = ({ moduleId }) => Number(moduleId.endsWith("soak.test.ts"));
    return (await super.sort(files)).toSorted((a, b) => isSoak(b) - isSoak(a));
  }
}

export default defineConfig({
  test: {
    setupFiles: ["test/support/seed.ts"],
    testTimeout: 300_000,
    hookTimeout: 120_000,
    // The real agent CLIs keep a core busy each, and a third worker only starves the others.
    maxWorkers: 2,
    sequence: { sequencer: SoakFirst },
    projects: [
      // Loading the daemon is most of a quick file's time, so these share their modules.
      { extends: true, test: { name: "unit", include: ["test/**/*.test.ts"], exclude: SLOW, isolate: false } },
      { extends: true, test: { name: "slow", include: SLOW } },
    ],
  },
});
