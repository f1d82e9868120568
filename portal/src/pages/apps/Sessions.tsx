import { Anchor, Button, Group } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { AppWindow, ExternalLink } from "lucide-react";
import { Link } from "wouter";
import { call } from "../../api/client";
import { ACTIVE_STATES, jobPath } from "../../api/jobs";
import { useAction } from "../../api/queries";
import type { Reply } from "../../api/types";
import { Confirm } from "../../components/Confirm";
import { DataTable, type Column } from "../../components/DataTable";
import { Empty } from "../../components/states";
import { JobStatus, Status } from "../../components/Status";
import { formatDuration } from "../../format";

type Apps = Reply<"listApps">;
type Session = Apps["sessions"][number] & { title: string };

function SessionStatus({ session }: { session: Session }) {
  if (session.state !== "RUNNING") return <JobStatus state={session.state} />;
  return session.url ? <Status tone="good">Ready</Status> : <Status tone="busy">Starting</Status>;
}

function SessionButtons({ session: { job, title, state, url } }: { session: Session }) {
  const [confirming, { open, close }] = useDisclosure();
  const stop = useAction(() => call("POST", `${jobPath(job)}/cancel`), { refreshes: ["/apps"] });
  if (!ACTIVE_STATES.includes(state)) {
    return (
      <Button component={Link} href={jobPath(job)} variant="default" size="compact-sm">
        See why
      </Button>
    );
  }
  return (
    <Group gap={6} justify="flex-end" wrap="nowrap">
      {url && (
        <Button
          component="a"
          href={url}
          target="_blank"
          rel="noopener"
          size="compact-sm"
          aria-label={`Open ${title}`}
          rightSection={<ExternalLink size={14} />}
        >
          Open
        </Button>
      )}
      <Button variant="default" size="compact-sm" aria-label={`Stop ${title}`} onClick={open}>
        Stop
      </Button>
      <Confirm opened={confirming} title={`Stop ${title}?`} verb="Stop" onConfirm={() => stop.mutate()} onClose={close}>
        Its job is cancelled, and work that you have not saved is lost.
      </Confirm>
    </Group>
  );
}

const COLUMNS: Column<Session>[] = [
  { title: "App", cell: (session) => session.title },
  {
    title: "Job",
    from: "xs",
    cell: ({ job }) => (
      <Anchor component={Link} href={jobPath(job)} size="sm">
        {job}
      </Anchor>
    ),
  },
  { title: "State", cell: (session) => <SessionStatus session={session} /> },
  { title: "Time left", from: "sm", cell: ({ seconds_left: left }) => (left === null ? "" : formatDuration(left)) },
  { title: "Actions", kind: "buttons", cell: (session) => <SessionButtons session={session} /> },
];

export function Sessions({ apps, sessions }: Apps) {
  const rows = sessions
    .filter(({ state }) => state !== "CANCELLED")
    .map((session) => ({ ...session, title: apps.find(({ name }) => name === session.app)?.title ?? session.app }));
  const empty = (
    <Empty icon={AppWindow} title="No app is running">
      An app that you start appears here, and runs until you stop it or its time is up.
    </Empty>
  );
  return <DataTable label="Your apps" columns={COLUMNS} rows={rows} rowKey={({ job }) => job} empty={empty} />;
}
