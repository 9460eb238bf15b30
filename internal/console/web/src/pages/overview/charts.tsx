import { useMemo } from "preact/hooks";
import type { Query, Schemas } from "../../api";
import { bytes, compact, count, duration, rate } from "../../lib/format";
import { setParams } from "../../lib/router";
import { Card, Failure, Segmented } from "../../ui";
import { Chart, type Measure } from "./chart";
import { liveSeconds, secondsOf, withHistory, type Point } from "./live";

/** Lengths and steps are in seconds. */
export const spans = {
  live: { label: "Live", length: liveSeconds, step: 10 },
  "1h": { label: "1 h", length: 3600, step: 60 },
  "6h": { label: "6 h", length: 6 * 3600, step: 120 },
  "24h": { label: "24 h", length: 86400, step: 300 },
  "7d": { label: "7 d", length: 7 * 86400, step: 1800 },
};

export type Span = keyof typeof spans;

export const spanNames = Object.keys(spans) as Span[];

const perSecond = (value: number) => `${rate(value)}/s`;

const latency: Measure = {
  title: "Latency, 99th percentile",
  format: duration,
  least: 0.002,
  series: [
    { label: "Delivery", field: "delivery_p99_seconds", colour: 1 },
    { label: "Storage", field: "store_p99_seconds", colour: 2 },
  ],
};

const measures: Measure[] = [
  {
    title: "Messages",
    format: perSecond,
    tick: compact,
    least: 2,
    series: [
      { label: "In", field: "messages_in", colour: 1 },
      { label: "Out", field: "messages_out", colour: 2 },
    ],
  },
  {
    title: "Connections",
    format: count,
    tick: compact,
    least: 2,
    series: [
      { label: "Connected", field: "connections", colour: 1 },
      { label: "Sessions", field: "sessions", colour: 2 },
    ],
  },
  latency,
  {
    title: "Traffic",
    format: (value) => `${bytes(value)}/s`,
    tick: bytes,
    least: 1024,
    binary: true,
    series: [
      { label: "In", field: "bytes_in", colour: 1 },
      { label: "Out", field: "bytes_out", colour: 2 },
    ],
  },
  { title: "Backlog", format: bytes, least: 1024, binary: true, series: [{ label: "Stored", field: "backlog_bytes", colour: 1 }] },
  { title: "Drops", format: perSecond, tick: compact, least: 2, series: [{ label: "Dropped", field: "dropped", colour: 3 }] },
];

interface ChartsProps {
  span: Span;
  now: string;
  history: Query<Schemas["PagePoint"]>;
  live: Point[];
}

const none: Point[] = [];

export function Charts({ span, now, history, live }: ChartsProps) {
  const past = history.data?.items ?? none;
  const points = useMemo(() => (span === "live" ? withHistory(live, past) : past), [span, live, past]);
  const { length, step } = spans[span];
  // The live view of a broker that has just started fills its charts sooner.
  const age = secondsOf(now) - secondsOf(points[0]?.time ?? now);
  const window = { from: secondsOf(now) - (span === "live" ? Math.min(Math.max(age, 60), length) : length), to: secondsOf(now), step };
  const choose = (chosen: Span) => setParams({ span: chosen === "live" ? undefined : chosen });
  return (
    <>
      <div class="row section-heading">
        <h2 class="spacer">Activity</h2>
        <Segmented label="Time span" choices={spanNames.map((name) => [name, spans[name].label] as const)} value={span} onChange={choose} />
      </div>
      {history.error && !history.data && span !== "live" ? (
        <Card flush>
          <Failure error={history.error} />
        </Card>
      ) : (
        <div class="charts">
          {measures.map((measure) => (
            <Chart measure={measure} points={measure === latency ? past : points} window={window} />
          ))}
        </div>
      )}
    </>
  );
}
