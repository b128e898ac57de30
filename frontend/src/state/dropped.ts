/** The files of a drop or of a file dialog, with folders opened. */

export interface NamedFile {
  /** Within the drop. */
  path: string;
  file: File;
}

// A model's folder is mostly weights, which need not be sent.
const MAY_HOLD_A_GRAPH = /tfevents|(\.(pb|pbtxt|meta|keras|json|(?<!weights\.)h5)(\.gz)?)$/i;

function isWorthSending(path: string): boolean {
  const [name = "", ...folders] = path.split("/").reverse();
  return folders.length === 0 || (MAY_HOLD_A_GRAPH.test(name) && !name.startsWith("."));
}

async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return entries;
    entries.push(...batch);
  }
}

async function filesIn(entry: FileSystemEntry): Promise<NamedFile[]> {
  if (entry.isDirectory) {
    const inner = await entriesOf(entry as FileSystemDirectoryEntry);
    return (await Promise.all(inner.map(filesIn))).flat();
  }
  const path = entry.fullPath.replace(/^\//, "");
  if (!isWorthSending(path)) return [];
  return [
    {
      path,
      file: await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)),
    },
  ];
}

export function chosenFiles(files: Iterable<File>): NamedFile[] {
  const named = [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return named.filter(({ path }) => isWorthSending(path));
}

/** To be called during the drop event: afterwards its items are gone. */
export async function droppedFiles({ items }: DataTransfer): Promise<NamedFile[]> {
  const found = [...items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : chosenFiles(file ? [file] : []);
  });
  return (await Promise.all(found)).flat();
}

/** Such as "export" or "a.pb and 2 more". */
export function nameOf(files: Iterable<File>): string {
  const tops = [...files].map(({ name, webkitRelativePath }) => webkitRelativePath.split("/")[0] || name);
  const [first = "the files", ...others] = new Set(tops);
  return others.length === 0 ? first : `${first} and ${others.length} more`;
}
