/** The files of a drop or of a file dialog, with folders opened. */

export interface NamedFile {
  /** Within the drop. */
  path: string;
  file: File;
}

// A folder is mostly checkpoints, which need not be sent.
const RUN_OR_SAVED_MODEL = /tfevents|^(saved_model|keras_metadata)\.pb(txt)?$/i;
const OTHER_GRAPH = /\.(pb|pbtxt|meta|keras|json|h5)(\.gz)?$/i;

function isNamed(path: string, ...patterns: RegExp[]): boolean {
  const name = path.slice(path.lastIndexOf("/") + 1);
  return !name.startsWith(".") && patterns.some((pattern) => pattern.test(name));
}

const mayHoldGraph = (path: string) => isNamed(path, RUN_OR_SAVED_MODEL, OTHER_GRAPH);

function worthSending(folder: NamedFile[]): NamedFile[] {
  const enough = folder.filter(({ path }) => isNamed(path, RUN_OR_SAVED_MODEL));
  return enough.length > 0 ? enough : folder.filter(({ path }) => mayHoldGraph(path));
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
  if (!mayHoldGraph(path)) return [];
  return [
    {
      path,
      file: await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)),
    },
  ];
}

export function chosenFiles(files: Iterable<File>): NamedFile[] {
  const named = [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return named.some(({ path }) => path.includes("/")) ? worthSending(named) : named;
}

/** To be called during the drop event: afterwards its items are gone. */
export async function droppedFiles({ items }: DataTransfer): Promise<NamedFile[]> {
  const found = [...items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? worthSending(await filesIn(entry)) : chosenFiles(file ? [file] : []);
  });
  return (await Promise.all(found)).flat();
}

/** Such as "export" or "a.pb and 2 more". */
export function nameOf(files: Iterable<File>): string {
  const tops = [...files].map(({ name, webkitRelativePath }) => webkitRelativePath.split("/")[0] || name);
  const [first = "the files", ...others] = new Set(tops);
  return others.length === 0 ? first : `${first} and ${others.length} more`;
}
