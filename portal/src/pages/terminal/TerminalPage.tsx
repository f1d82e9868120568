import "@xterm/xterm/css/xterm.css";
import { Alert, Box, Button, Group, NativeSelect } from "@mantine/core";
import { useEffect, useRef, useSyncExternalStore } from "react";
import { useSearchParams } from "wouter";
import { useJobs } from "../../api/jobs";
import { useMe } from "../../api/me";
import { Page } from "../../components/Page";
import { asSentence } from "../../format";
import { shellAt, type RemoteShell } from "./shell";

function PlacePicker({ job, onChange }: { job: string; onChange: (job: string) => void }) {
  const running = useJobs({ user: useMe().user, state: "RUNNING" }, 50).data?.jobs ?? [];
  const places = [
    { value: "", label: "Login host" },
    ...running.map(({ id, name }) => ({ value: id, label: `Job ${id}: ${name}` })),
  ];
  if (!places.some(({ value }) => value === job)) places.push({ value: job, label: `Job ${job}` });
  return (
    <NativeSelect
      aria-label="Where the shell runs"
      w={240}
      data={places}
      value={job}
      onChange={(event) => onChange(event.currentTarget.value)}
    />
  );
}

function Screen({ shell }: { shell: RemoteShell }) {
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => (frame.current ? shell.attach(frame.current) : undefined), [shell]);
  return (
    <Box role="region" aria-label="Terminal" flex={1} mih={0} p="sm" bg="#11131a" bdrs="md" bd="1px solid var(--line)">
      <Box ref={frame} h="100%" style={{ overflow: "hidden" }} />
    </Box>
  );
}

export default function TerminalPage() {
  const [search, setSearch] = useSearchParams();
  const job = search.get("job") ?? "";
  const shell = shellAt(useMe().user, job);
  const ending = useSyncExternalStore(shell.subscribe, () => shell.ending);
  return (
    <Page
      fill
      title="Terminal"
      description="The shell stays open while you use other pages, and ends with this tab. Shift+Tab leaves it."
      actions={<PlacePicker job={job} onChange={(chosen) => setSearch(chosen ? { job: chosen } : {})} />}
    >
      {ending && (
        <Alert color="gray" flex="none" py="xs">
          <Group justify="space-between" gap="xs">
            {asSentence(ending)}
            <Button size="xs" onClick={() => shell.start()}>
              Start a new shell
            </Button>
          </Group>
        </Alert>
      )}
      <Screen shell={shell} />
    </Page>
  );
}
