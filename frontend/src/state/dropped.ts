/** The files of a drop or of a file dialog, with folders opened. */

export interface NamedFile {
  /** Within the drop. */
  path: string;
  read: () => Promise<File>;
}

export interface Drop {
  sent: NamedFile[];
  /** Paths that the user may have expected to see drawn. */
  leftOut: string[];
}

// A folder is mostly checkpoints, which need not be sent.
const RUN_OR_SAVED_MODEL = /tfevents|^(saved_model|keras_metadata)\.pb(txt)?$/i;
const OTHER_GRAPH = /\.(pb|pbtxt|meta|keras|json|h5|safetensors)(\.gz)?$/i;
const OF_SAVED_MODEL = /(^|\/)((variables|assets)\/.*|fingerprint\.pb)$/;
const UNSEEN = /(^|\/)\.[^/]*$/;
const MOST_NAMED = 5;

const isNamed = ({ path }: NamedFile, pattern: RegExp) => pattern.test(path.slice(path.lastIndexOf("/") + 1));

function ofFolder(files: NamedFile[]): Drop {
  const seen = files.filter(({ path }) => !UNSEEN.test(path));
  const wanted = seen.some((file) => isNamed(file, RUN_OR_SAVED_MODEL)) ? RUN_OR_SAVED_MODEL : OTHER_GRAPH;
  const left = seen.filter((file) => !isNamed(file, wanted) && !OF_SAVED_MODEL.test(file.path));
  // Those that could be drawn by themselves are named first.
  left.sort((a, b) => Number(isNamed(b, OTHER_GRAPH)) - Number(isNamed(a, OTHER_GRAPH)));
  return { sent: seen.filter((file) => isNamed(file, wanted)), leftOut: left.map(({ path }) => path) };
}

/** Empty if all was sent. */
export function leftOutText({ leftOut }: Drop): string {
  if (leftOut.length === 0) return "";
  const rest = leftOut.length - MOST_NAMED;
  const named = leftOut.slice(0, MOST_NAMED).join(", ");
  const more = rest > 0 ? ` and ${rest.toLocaleString("en")} more` : "";
  return `Not read from the folder: ${named}${more}. To draw one of them, drop it by itself.`;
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
  const read = () =>
    new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
  return [{ path: entry.fullPath.replace(/^\//, ""), read }];
}

export function chosenFiles(files: Iterable<File>): Drop {
  const named = [...files].map((file) => ({
    path: file.webkitRelativePath || file.name,
    read: () => Promise.resolve(file),
  }));
  return named.some(({ path }) => path.includes("/")) ? ofFolder(named) : { sent: named, leftOut: [] };
}

/** To be called during the drop event: afterwards its items are gone. */
export async function droppedFiles({ items }: DataTransfer): Promise<Drop> {
  const found = [...items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? ofFolder(await filesIn(entry)) : chosenFiles(file ? [file] : []);
  });
  const drops = await Promise.all(found);
  return { sent: drops.flatMap(({ sent }) => sent), leftOut: drops.flatMap(({ leftOut }) => leftOut) };
}

/** Such as "export" or "a.pb and 2 more". */
export function nameOf(files: Iterable<File>): string {
  const tops = [...files].map(({ name, webkitRelativePath }) => webkitRelativePath.split("/")[0] || name);
  const [first = "the files", ...others] = new Set(tops);
  return others.length === 0 ? first : `${first} and ${others.length} more`;
}
