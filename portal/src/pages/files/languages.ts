import { StreamLanguage, type StreamParser } from "@codemirror/language";
import { cpp } from "@codemirror/legacy-modes/mode/clike";
import { json } from "@codemirror/legacy-modes/mode/javascript";
import { julia } from "@codemirror/legacy-modes/mode/julia";
import { lua } from "@codemirror/legacy-modes/mode/lua";
import { python } from "@codemirror/legacy-modes/mode/python";
import { r } from "@codemirror/legacy-modes/mode/r";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { xml } from "@codemirror/legacy-modes/mode/xml";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import type { Extension } from "@codemirror/state";

const BY_NAME: [RegExp, StreamParser<unknown>][] = [
  [/\.(sh|bash|sbatch|slurm|job|bashrc|profile)$/i, shell],
  [/\.py$/i, python],
  [/\.r$/i, r],
  [/\.jl$/i, julia],
  [/\.lua$/i, lua],
  [/\.(c|cc|cpp|cu|h|hpp)$/i, cpp],
  [/\.(json|ipynb)$/i, json],
  [/\.toml$/i, toml],
  [/\.ya?ml$/i, yaml],
  [/\.(xml|html?|svg)$/i, xml],
];

export function languageOf(name: string, text: string): Extension {
  const parser = BY_NAME.find(([pattern]) => pattern.test(name))?.[1] ?? (/^#!.*sh\b/.test(text) ? shell : undefined);
  return parser ? StreamLanguage.define(parser) : [];
}
