import { useSessionStorage } from "@mantine/hooks";
import { useMe } from "../../api/me";
import type { Submission } from "../../api/types";

/** sbatch's long options. A switch is true, and an empty text is the same as no option. */
export type Options = Record<string, string | true>;

export interface Draft {
  source: "text" | "file";
  script: string;
  path: string;
  folder: string;
  options: Options;
  modules: string[];
  swaps: string[];
}

export interface DraftProps {
  draft: Draft;
  change: (changes: Partial<Draft>) => void;
}

const SHEBANG = "#!/bin/bash\n";

export const EMPTY_DRAFT: Draft = {
  source: "text",
  script: `${SHEBANG}\n`,
  path: "",
  folder: "",
  options: {},
  modules: [],
  swaps: [],
};

/** The form lasts as long as the tab, so that looking at another page loses nothing. */
export function useDraft(): DraftProps {
  const key = `submit-draft:${useMe().user}`;
  const [stored, store] = useSessionStorage({ key, defaultValue: EMPTY_DRAFT, getInitialValueInEffect: false });
  return { draft: { ...EMPTY_DRAFT, ...stored }, change: (changes) => store((last) => ({ ...last, ...changes })) };
}

function givenOptions({ options }: Draft): [string, string | true][] {
  return Object.entries(options).flatMap(([name, value]) => {
    const given = value === true || value.trim();
    return given ? [[name, given]] : [];
  });
}

/** Someone who types only commands needs no first line. */
function wholeScript({ script }: Draft): string {
  const text = script.trimStart();
  return text.startsWith("#!") ? text : SHEBANG + text;
}

export function hasCommands(script: string): boolean {
  return /^\s*[^#\s]/m.test(script);
}

export function isComplete(draft: Draft): boolean {
  return draft.source === "file" ? draft.path.trim() !== "" : hasCommands(draft.script);
}

/** Windows's "Copy as path" puts quotes around it. */
function cleanPath(path: string): string | undefined {
  return path.trim().replace(/^"(.*)"$/, "$1") || undefined;
}

export function submissionOf(draft: Draft): Submission {
  return {
    ...(draft.source === "file" ? { path: cleanPath(draft.path) } : { script: wholeScript(draft) }),
    folder: cleanPath(draft.folder),
    options: Object.fromEntries(givenOptions(draft)),
    modules: draft.modules,
    module_swaps: draft.swaps,
  };
}

function quoted(value: string): string {
  return /^[\w%+,./:=@[\]-]+$/.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`;
}

/** The script with the form's options as #SBATCH lines. They follow its own, since the later line wins. */
export function templateOf(draft: Draft): string {
  const lines = wholeScript(draft).split("\n");
  const firstCommand = lines.findIndex(hasCommands);
  const header = firstCommand < 0 ? lines : lines.slice(0, firstCommand);
  const added = givenOptions(draft).map(
    ([name, value]) => `#SBATCH --${name}${value === true ? "" : `=${quoted(value)}`}`,
  );
  lines.splice(header.findLastIndex((line) => line.startsWith("#")) + 1, 0, ...added);
  return lines.join("\n");
}
