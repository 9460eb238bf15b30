import "uplot/dist/uPlot.min.css";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import Plot from "uplot";
import { clock, dateTime } from "../../lib/format";
import { useStore } from "../../lib/store";
import { isDark } from "../../shell/theme";
import { secondsOf, type Point } from "./live";

export interface Measure {
  title: string;
  format: (value: number) => string;
  /** A shorter form for the axis. */
  tick?: (value: number) => string;
  /** The axis reaches at least this, so that a trickle does not look like a flood. */
  least: number;
  binary?: boolean;
  series: { label: string; field: Exclude<keyof Point, "time">; colour: number }[];
}

export interface Window {
  from: number;
  to: number;
  step: number;
}

const height = 150;
const timeSteps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800];
const day = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric" });

/** A line breaks where no node ran. */
function dataOf(points: Point[], { series }: Measure, step: number): Plot.AlignedData {
  const rows = points.flatMap((point, i): [number, Point?][] => {
    const [time, before] = [secondsOf(point.time), secondsOf((points[i - 1] ?? point).time)];
    return time - before > 2.5 * step ? [[before + step], [time, point]] : [[time, point]];
  });
  return [rows.map(([time]) => time), ...series.map(({ field }) => rows.map(([, point]) => point?.[field] ?? null))];
}

/** The least round number that is at least the value, and has a round half. */
function roundUp(value: number, binary = false): number {
  if (binary) return 2 ** Math.ceil(Math.log2(value));
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((digit) => digit * power >= value) ?? 10);
}

function optionsOf(measure: Measure, element: HTMLElement, shown: { current: Window }, onCursor: (index?: number) => void): Plot.Options {
  // A canvas knows no light-dark(), so an element works each colour out.
  const colour = (name: string) => {
    element.style.color = `var(--${name})`;
    return getComputedStyle(element).color;
  };
  const [faint, line] = [colour("faint"), colour("line")];
  const axis = { stroke: faint, font: "11px Inter, sans-serif", ticks: { show: false }, gap: 6 };
  const timeLabel = (time: number, step: number) =>
    clock(time * 1000) === "00:00:00" ? day.format(time * 1000) : clock(time * 1000).slice(0, step < 60 ? 8 : 5);
  return {
    width: element.clientWidth,
    height,
    padding: [10, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: "overview" }, points: { size: 7 } },
    hooks: { setCursor: [(plot) => onCursor(plot.cursor.idx ?? undefined)] },
    scales: {
      x: { range: () => [shown.current.from, shown.current.to] },
      y: { range: (_, __, most) => [0, roundUp(Math.max((most || 0) * 1.05, measure.least), measure.binary)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        incrs: timeSteps,
        grid: { show: false },
        values: (_, times, __, ___, step) => times.map((time) => timeLabel(time, step)),
      },
      {
        ...axis,
        size: 60,
        grid: { stroke: line, width: 1 },
        splits: (_, __, ___, most) => [0, most / 2, most],
        values: (_, values) => values.map((value) => (value === 0 ? "0" : (measure.tick ?? measure.format)(value))),
      },
    ],
    series: [
      {},
      ...measure.series.map((series, i): Plot.Series => {
        const stroke = colour(`series-${series.colour}`);
        const alone = (values: ArrayLike<unknown>) =>
          Array.from(values, (_, at) => at).filter((at) => values[at] != null && values[at - 1] == null && values[at + 1] == null);
        const points = { show: false, size: 4, fill: stroke, filter: (plot: Plot) => alone(plot.data[i + 1]!) };
        return { stroke, width: 1.5, fill: i === 0 ? stroke.replace(")", ", 0.09)") : undefined, points };
      }),
    ],
  };
}

export function Chart({ measure, points, window }: { measure: Measure; points: Point[]; window: Window }) {
  const element = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>();
  const shown = useRef(window);
  shown.current = window;
  const [cursor, setCursor] = useState<number>();
  const dark = useStore(isDark);
  const data = useMemo(() => dataOf(points, measure, window.step), [points, window.step]);

  useEffect(() => {
    const made = (plot.current = new Plot(optionsOf(measure, element.current!, shown, setCursor), data, element.current!));
    const resizing = new ResizeObserver(([entry]) => made.setSize({ width: entry!.contentRect.width, height }));
    resizing.observe(element.current!);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [dark]);
  useEffect(() => plot.current?.setData(data), [data, window.to]);

  const time = cursor === undefined ? undefined : data[0][cursor];
  return (
    <figure class="card chart" aria-label={measure.title}>
      <figcaption>
        <h3>{measure.title}</h3>
        <span class="faint">{time !== undefined && dateTime(time * 1000)}</span>
      </figcaption>
      <div class="legend">
        {measure.series.map(({ label, colour }, i) => {
          const value = data[i + 1]?.[cursor ?? data[0].length - 1];
          return (
            <span style={{ "--tone": `var(--series-${colour})` }}>
              {label} <strong>{value == null ? "–" : measure.format(value)}</strong>
            </span>
          );
        })}
      </div>
      <div ref={element} class="plot" aria-hidden="true" />
    </figure>
  );
}
