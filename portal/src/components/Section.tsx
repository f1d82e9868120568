import { Group, Paper, Title } from "@mantine/core";
import { useId, type ReactNode } from "react";

interface Props {
  title: string;
  actions?: ReactNode;
  /** No padding, for a table or a log that reaches the edges. */
  flush?: boolean;
  children: ReactNode;
}

/** A card with a heading. */
export function Section({ title, actions, flush = false, children }: Props) {
  const heading = useId();
  return (
    <Paper component="section" aria-labelledby={heading} className="section" withBorder>
      <Group justify="space-between" gap="xs" px="md" py="xs" mih={52}>
        <Title order={2} id={heading}>
          {title}
        </Title>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      <div className={flush ? undefined : "section-body"}>{children}</div>
    </Paper>
  );
}
