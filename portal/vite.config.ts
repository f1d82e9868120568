import { defineConfig } from "vite";
import { licenses } from "./tools/licenses";
import { precompress } from "./tools/precompress";

export default defineConfig({
  plugins: [licenses(), precompress()],
  cacheDir: ".cache/vite",
  logLevel: "warn",
  build: {
    target: "es2022",
    reportCompressedSize: false,
    // The Content-Security-Policy allows no data: scripts or fonts.
    assetsInlineLimit: 0,
    rollupOptions: {
      onwarn(warning, warn) {
        // Libraries mark files with "use client", which means nothing outside server rendering.
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
});
