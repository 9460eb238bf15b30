// Rates for the last minutes, from the counts of two successive readings.
import { useMemo } from "preact/hooks";
import type { Schemas } from "../../api";

type Stats = Schemas["Stats"];
export type Point = Schemas["Point"];

export const liveSeconds = 300;

/** A longer pause between readings is left for the broker's history to fill. */
const longestStep = 10;

// These outlive the page, so that its charts go on where they were.
let previous: Stats | undefined;
let points: Point[] = [];

export const secondsOf = (time: string) => Date.parse(time) / 1000;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function between(before: Stats, after: Stats, seconds: number): Point {
  // A node that has just started, or did not answer before, has no rate yet.
  const rate = (read: (figures: Schemas["Figures"]) => number) =>
    sum(
      after.nodes.map((node) => {
        const earlier = before.nodes.find((other) => other.node === node.node && other.started === node.started);
        return earlier ? Math.max(read(node.figures) - read(earlier.figures), 0) : 0;
      }),
    ) / seconds;
  const { connections, sessions, subscriptions, backlog_bytes } = after.total;
  return {
    time: after.time,
    seconds,
    connections,
    sessions,
    subscriptions,
    backlog_bytes,
    messages_in: rate((figures) => figures.messages_in),
    messages_out: rate((figures) => figures.messages_out),
    bytes_in: rate((figures) => figures.bytes_in),
    bytes_out: rate((figures) => figures.bytes_out),
    dropped: rate((figures) => sum(Object.values(figures.dropped))),
  };
}

export function useLivePoints(stats: Stats): Point[] {
  return useMemo(() => {
    const now = secondsOf(stats.time);
    const step = previous ? now - secondsOf(previous.time) : Infinity;
    if (step >= 0 && step < 1) return points; // too short to give a fair rate
    points = points.filter(({ time }) => secondsOf(time) > now - liveSeconds && secondsOf(time) < now);
    if (previous && step > 0 && step < longestStep) points.push(between(previous, stats, step));
    previous = stats;
    return points;
  }, [stats]);
}

/** The live points, with the history's wherever there are none. */
export function withHistory(live: Point[], history: Point[]): Point[] {
  const covered = new Set(live.map(({ time }) => Math.floor(secondsOf(time) / longestStep)));
  const older = history.filter(({ time }) => !covered.has(Math.floor(secondsOf(time) / longestStep)));
  return [...older, ...live].sort((a, b) => secondsOf(a.time) - secondsOf(b.time));
}
