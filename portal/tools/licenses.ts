import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "vite";

const PACKAGE_FOLDER = /\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/;

function noticeOf(folder: string): string {
  const read = (file: string) => readFileSync(join(folder, file), "utf8");
  const { name, version, license } = JSON.parse(read("package.json")) as Record<"name" | "version" | "license", string>;
  const texts = readdirSync(folder)
    .filter((file) => /^(un)?licen[cs]e/i.test(file))
    .map(read);
  return [`== ${name} ${version} (${license})`, ...texts].join("\n\n").trim();
}

/** Writes licenses.txt, with the notice of each library whose code is in the build. */
export function licenses(): Plugin {
  return {
    name: "licenses",
    generateBundle(_options, bundle) {
      const modules = Object.values(bundle).flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
      const folders = new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []));
      const source = `${[...folders].map(noticeOf).sort().join("\n\n")}\n`;
      this.emitFile({ type: "asset", fileName: "licenses.txt", source });
    },
  };
}
