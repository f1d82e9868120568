import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tools/chromium";

// tests/integration/browser.py makes the cluster, and runs this.
export default defineConfig({
  testDir: "tests",
  outputDir: ".cache/results",
  reporter: "list",
  workers: 1,
  forbidOnly: process.env.CI === "true",
  timeout: 240_000,
  expect: { timeout: 30_000 },
  use: {
    baseURL: process.env.PORTAL_URL,
    actionTimeout: 30_000,
    viewport: { width: 1360, height: 860 },
    locale: "en-US",
    contextOptions: { reducedMotion: "reduce" },
    screenshot: "only-on-failure",
    launchOptions,
  },
});
