/** A `class` attribute: the fixed names, and those of `optional` that are true. */
export function classNames(fixed: string, optional: Record<string, boolean>): string {
  return [fixed, ...Object.keys(optional).filter((name) => optional[name])].join(" ");
}
