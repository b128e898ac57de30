/** How a variable's values moved over the steps, where its run has histograms of it. */
import { routeUrl } from "../api";
import { at } from "../collections";
import type { Histograms } from "../protocol";
import { Name } from "./Name";
import { useAnswer } from "./useAnswer";

type Series = Histograms["series"][number];

const CHART = { left: 52, right: 308, top: 6, bottom: 76, height: 94 };
const [LEAST, BELOW, MEDIAN, ABOVE, MOST] = [0, 1, 2, 3, 4];

const short = (value: number) => String(Number(value.toPrecision(2)));

function Chart({ steps }: Series) {
  const [first, last] = [at(steps, 0).step, at(steps, steps.length - 1).step];
  const all = steps.flatMap(({ values }) => values);
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const y = (value: number) =>
    CHART.bottom - (CHART.bottom - CHART.top) * (high > low ? (value - low) / (high - low) : 0.5);
  // A single step fills the width.
  const columns =
    last > first
      ? steps.map(({ step, values }) => ({ share: (step - first) / (last - first), values }))
      : [0, 1].map((share) => ({ share, values: at(steps, 0).values }));
  const line = (which: number) =>
    columns.map(
      ({ share, values }) => `${CHART.left + share * (CHART.right - CHART.left)},${y(at(values, which))}`,
    );
  const band = (lower: number, upper: number) => [...line(lower), ...line(upper).reverse()].join(" ");
  const summary = `From step ${first} to ${last}, its values lie between ${short(low)} and ${short(high)}`;
  return (
    <svg class="history" role="img" aria-label={summary} viewBox={`0 0 ${CHART.right + 2} ${CHART.height}`}>
      <polygon points={band(LEAST, MOST)} />
      <polygon points={band(BELOW, ABOVE)} />
      <polyline points={line(MEDIAN).join(" ")} />
      <g text-anchor="end">
        <text x={CHART.left - 4} y={CHART.top + 8}>
          {short(high)}
        </text>
        <text x={CHART.left - 4} y={CHART.bottom}>
          {short(low)}
        </text>
        <text x={CHART.right} y={CHART.height - 3}>
          {last}
        </text>
      </g>
      <text x={CHART.left} y={CHART.height - 3}>
        step {first}
      </text>
    </svg>
  );
}

function histogramsTab(tag: string): string {
  const url = new URL(window.parent.location.href);
  const only = `^${tag.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
  url.hash = `histograms&tagFilter=${encodeURIComponent(only)}`;
  return url.href;
}

export function History({ run, variable }: { run: string | null; variable: string }) {
  const { value, pending } = useAnswer<Histograms>(routeUrl("histograms", { run, variable }));
  const drawn = pending ? [] : (value?.series.filter(({ steps }) => steps.length > 0) ?? []);
  return (
    <>
      {drawn.map((series) => (
        <section key={series.tag} aria-label={`Histograms of ${series.tag}`}>
          <h3>
            Over the steps: <Name text={series.tag} />
          </h3>
          <Chart {...series} />
          <a href={histogramsTab(series.tag)} target="_parent">
            Open in Histograms
          </a>
        </section>
      ))}
    </>
  );
}
