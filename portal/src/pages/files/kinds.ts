import {
  File,
  FileArchive,
  FileCode,
  FileImage,
  FileQuestion,
  FileSpreadsheet,
  FileText,
  Folder,
  type LucideIcon,
} from "lucide-react";
import type { Entry } from "./places";

export const isArchive = (name: string) => /\.(zip|tar|tgz|tar\.(gz|bz2|xz|zst))$/i.test(name);
export const isImage = (name: string) => /\.(avif|bmp|gif|jpe?g|png|svg|webp)$/i.test(name);
export const isTable = (name: string) => /\.(csv|tsv)$/i.test(name);
export const isJobScript = (name: string) => /\.(sh|bash|sbatch|slurm|job)$/i.test(name);

export function iconOf({ kind, name }: Entry): LucideIcon {
  if (kind === "folder") return Folder;
  if (kind !== "file") return FileQuestion;
  if (isArchive(name)) return FileArchive;
  if (isImage(name)) return FileImage;
  if (isTable(name)) return FileSpreadsheet;
  if (isJobScript(name) || /\.(py|r|jl|c|cpp|cu|h|ipynb|json|toml|ya?ml)$/i.test(name)) return FileCode;
  return /\.(txt|md|out|err|log)$/i.test(name) ? FileText : File;
}
