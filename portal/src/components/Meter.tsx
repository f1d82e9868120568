import { Group, Progress, Text } from "@mantine/core";
import { formatNumber } from "../format";

interface Props {
  label: string;
  used: number;
  most: number;
  format?: (value: number) => string;
}

export function Meter({ label, used, most, format = formatNumber }: Props) {
  return (
    <div>
      <Group justify="space-between" align="flex-end" wrap="nowrap" mb={4}>
        <Text size="sm">{label}</Text>
        <Text size="sm" c="dimmed" flex="none">
          {format(used)} of {format(most)}
        </Text>
      </Group>
      <Progress
        aria-label={label}
        size={6}
        value={Math.min(100, (100 * used) / Math.max(most, 1))}
        color={used > most ? "orange" : undefined}
      />
    </div>
  );
}
