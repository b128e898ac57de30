/** The item at an index that is known to be in range. */
export function at<T>(items: readonly T[], index: number): T {
  const item = items[index];
  if (item === undefined) throw new RangeError(`No item ${index} among ${items.length}.`);
  return item;
}

/** The value of a key that is known to be there. */
export function lookUp<Key extends string | number | null, T>(items: Map<Key, T>, key: NoInfer<Key>): T {
  const item = items.get(key);
  if (item === undefined) throw new RangeError(`Nothing has the key "${String(key)}".`);
  return item;
}

/** The item of the lowest finite cost. */
export function cheapest<T>(items: Iterable<T>, cost: (item: T) => number): T | undefined {
  let best: T | undefined;
  let lowest = Infinity;
  for (const item of items) {
    const value = cost(item);
    if (value < lowest) [best, lowest] = [item, value];
  }
  return best;
}

export function append<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

export function tally<T>(items: Iterable<T>): Map<T, number> {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** `items` with `item` put in or taken out. */
export function withItem<T>(items: readonly T[], item: T, present: boolean): T[] {
  const others = items.filter((other) => other !== item);
  return present ? [...others, item] : others;
}

/** Breaks `parts` into lines, each as long as `fits` lets it be. */
export function wrap<Part>(parts: Part[], fits: (line: Part[]) => boolean): Part[][] {
  const lines: Part[][] = [];
  for (const part of parts) {
    const line = lines.at(-1);
    if (line && fits([...line, part])) line.push(part);
    else lines.push([part]);
  }
  return lines;
}
