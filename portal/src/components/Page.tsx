import { Group, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";

interface Props {
  title: string;
  /** A line under the title. */
  description?: ReactNode;
  /** Buttons beside the title. */
  actions?: ReactNode;
  /** Takes exactly the window's height, for a child with `flex={1}` that scrolls by itself. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, description, actions, fill = false, children }: Props) {
  useDocumentTitle(`${title} · Muster`);
  return (
    <Stack className="page" data-fill={fill || undefined} gap="lg">
      <Group justify="space-between" align="flex-start">
        <div className="page-heading">
          <Title order={1}>{title}</Title>
          {description && (
            <Text component="div" c="dimmed" size="sm" mt={4}>
              {description}
            </Text>
          )}
        </div>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}
