import { Alert, Button, Group, Stack, Text } from "@mantine/core";
import { call } from "../../api/client";
import { useAction } from "../../api/queries";
import { formatBytes } from "../../format";
import { shown, within, type Listing, type Place } from "./places";
import { useUploads } from "./uploads";

/** What interrupted uploads have left in a folder. It is hidden from `ls`, but takes up the user's quota. */
export function Unfinished({ folder, parts }: { folder: Place; parts: Listing["unfinished"] }) {
  const ours = new Set(useUploads().map(({ place }) => place.path));
  const discard = useAction(
    (name: string) => call("DELETE", "/files", { query: { ...within(folder, name), recursive: true } }),
    { refreshes: ["/files"] },
  );
  const left = parts.filter((part) => !ours.has(within(folder, part.meant_for).path));
  if (left.length === 0) return null;
  return (
    <Alert color="yellow" title="Unfinished uploads" role="note">
      <Stack gap={6}>
        <Text size="sm">Upload the same file again, and it goes on from where it stopped.</Text>
        {left.map(({ name, meant_for, size }) => (
          <Group key={name} gap="xs" justify="space-between" wrap="nowrap">
            <Text size="sm" truncate>
              <b>{shown(meant_for)}</b>, {formatBytes(size)} so far
            </Text>
            <Button size="compact-sm" variant="default" flex="none" onClick={() => discard.mutate(name)}>
              Discard
            </Button>
          </Group>
        ))}
      </Stack>
    </Alert>
  );
}
