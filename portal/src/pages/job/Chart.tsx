import "uplot/dist/uPlot.min.css";
import { Group, Text, useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useEffect, useRef, useState, type RefObject } from "react";
import uPlot from "uplot";

const HEIGHT = 140;
const COLORS = {
  light: { line: "#4263eb", text: "#596174", grid: "#e9ebf0" },
  dark: { line: "#91a7ff", text: "#a0a7b8", grid: "#2a2f3c" },
};

interface Props {
  title: string;
  /** In seconds since 1970. */
  times: number[];
  values: (number | null)[];
  /** What the job was given: the scale reaches at least so far. */
  ceiling: number;
  format: (value: number) => string;
}

function optionsFor(
  { ceiling, format }: Pick<Props, "ceiling" | "format">,
  scheme: "light" | "dark",
): Omit<uPlot.Options, "width"> {
  const { line, text, grid } = COLORS[scheme];
  const axis = { stroke: text, ticks: { show: false }, font: "11px system-ui, sans-serif" };
  const top = (most: number | null) => Math.max(ceiling, most ?? 0) || 1;
  return {
    height: HEIGHT,
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    padding: [12, 36, 0, 0],
    scales: { y: { range: (_plot, _least, most) => [0, top(most)] } },
    series: [{}, { stroke: line, fill: `${line}22`, width: 2 }],
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 24,
        space: 90,
        values: (_plot, times) => times.map((time) => clock(time, times)),
      },
      {
        ...axis,
        grid: { stroke: grid, width: 1 },
        size: 58,
        splits: (_plot, _axis, _least, most) => [0, most / 2, most],
        values: (_plot, values) => values.map(format),
      },
    ],
  };
}

/** As exact as the span of the ticks calls for. */
function clock(time: number, ticks: number[]): string {
  const span = (ticks.at(-1) ?? 0) - (ticks[0] ?? 0);
  if (span > 86400) return new Date(time * 1000).toLocaleString(undefined, { weekday: "short", hour: "numeric" });
  return new Date(time * 1000).toLocaleTimeString(undefined, { timeStyle: span < 180 ? "medium" : "short" });
}

export function Chart({ title, times, values, ceiling, format }: Props) {
  const scheme = useComputedColorScheme();
  const { ref: frame, width } = useElementSize<HTMLDivElement>();
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const plot = useRef<uPlot>();

  useEffect(() => {
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointedAt(cursor.idx ?? null)] };
    plot.current = new uPlot(
      { ...optionsFor({ ceiling, format }, scheme), width, hooks },
      [[], []],
      frame.current ?? undefined,
    );
    return () => plot.current?.destroy();
  }, [frame, width, scheme, ceiling, format]);
  // A new plot starts empty, so this runs whenever the one above does.
  useEffect(() => plot.current?.setData([times, values]), [times, values, width, scheme, ceiling, format]);

  const peak = `peak ${format(Math.max(...values.map((value) => value ?? 0)))}`;
  const pointed = pointedAt === null ? null : values[pointedAt];
  return (
    <div style={{ minWidth: 0 }}>
      <Group justify="space-between">
        <Text size="sm" fw={500}>
          {title}
        </Text>
        <Text size="sm" c="dimmed">
          {pointed == null ? peak : format(pointed)}
        </Text>
      </Group>
      <div
        ref={frame as RefObject<HTMLDivElement>}
        role="img"
        aria-label={`${title} over time, ${peak}`}
        style={{ height: HEIGHT, overflow: "hidden" }}
      />
    </div>
  );
}
