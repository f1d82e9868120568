import { defineConfig } from "@playwright/test";
import { launchOptions } from "../tools/chromium";

export default defineConfig({
  testMatch: "measure.ts",
  outputDir: "../.cache/bench",
  reporter: "line",
  timeout: 0,
  use: { viewport: { width: 1360, height: 860 }, actionTimeout: 60_000, launchOptions },
});
