import { Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  label: string;
  value: string;
  /** Words that follow the value. */
  unit?: string;
  children?: ReactNode;
}

/** A card that shows one number. */
export function Figure({ label, value, unit, children }: Props) {
  return (
    <Paper withBorder p="md" role="group" aria-label={label}>
      <Text size="sm" fw={600} truncate>
        {label}
      </Text>
      <Text size="sm" c="dimmed">
        <Text span fz={30} fw={600} c="var(--mantine-color-text)">
          {value}
        </Text>{" "}
        {unit}
      </Text>
      {children}
    </Paper>
  );
}
