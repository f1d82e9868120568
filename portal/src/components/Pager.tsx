import { Button, Group, Text } from "@mantine/core";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";

/** The way through a list that the server pages by cursor. It starts again when `listKey` changes. */
export function usePaging(listKey = "") {
  const [trail, setTrail] = useState({ listKey, cursors: [] as string[] });
  if (trail.listKey !== listKey) setTrail({ listKey, cursors: [] });
  const cursors = trail.listKey === listKey ? trail.cursors : [];
  return {
    after: cursors.at(-1),
    page: cursors.length + 1,
    back: () => setTrail({ listKey, cursors: cursors.slice(0, -1) }),
    forward: (next: string) => {
      // A second click may come before the new page has replaced the old one.
      if (!cursors.includes(next)) setTrail({ listKey, cursors: [...cursors, next] });
    },
  };
}

export function Pager({ paging, next }: { paging: ReturnType<typeof usePaging>; next: string | null }) {
  if (paging.page === 1 && next === null) return null;
  return (
    <Group justify="flex-end" gap="xs" px="md" py="sm">
      <Text size="sm" c="dimmed" mr="auto">
        Page {paging.page}
      </Text>
      <Button
        variant="default"
        size="xs"
        leftSection={<ChevronLeft size={14} />}
        disabled={paging.page === 1}
        onClick={paging.back}
      >
        Previous
      </Button>
      <Button
        variant="default"
        size="xs"
        rightSection={<ChevronRight size={14} />}
        disabled={next === null}
        onClick={() => next !== null && paging.forward(next)}
      >
        Next
      </Button>
    </Group>
  );
}
