/** What the user has picked or dropped. Names are relative, with a slash after each folder. */
export interface Chosen {
  files: { name: string; file: File }[];
  emptyFolders: string[];
}

export function chosenFrom(files: File[]): Chosen {
  return { files: files.map((file) => ({ name: file.webkitRelativePath || file.name, file })), emptyFolders: [] };
}

/** A reader gives only some of a folder at each call. */
async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (;;) {
    const more = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (more.length === 0) return entries;
    entries.push(...more);
  }
}

async function collect(entry: FileSystemEntry, chosen: Chosen) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    chosen.files.push({ name, file });
    return;
  }
  const entries = await entriesOf(entry as FileSystemDirectoryEntry);
  if (entries.length === 0) chosen.emptyFolders.push(name);
  for (const inner of entries) await collect(inner, chosen);
}

/** Call it during the drop: the browser empties `data` afterwards. */
export async function droppedFrom(data: DataTransfer): Promise<Chosen> {
  const items = [...data.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const chosen = chosenFrom(items.flatMap(({ entry, file }) => (file && !entry?.isDirectory ? [file] : [])));
  for (const { entry } of items) if (entry?.isDirectory) await collect(entry, chosen);
  return chosen;
}
