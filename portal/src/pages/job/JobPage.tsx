import { Button, Code, Group, Paper, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { SearchX } from "lucide-react";
import { Link, useParams } from "wouter";
import { ApiError } from "../../api/client";
import { jobPath, useJobs } from "../../api/jobs";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { Copyable } from "../../components/Copyable";
import { DataTable, type Column } from "../../components/DataTable";
import { Facts } from "../../components/Facts";
import { Elapsed } from "../../components/jobs/Elapsed";
import { Explained } from "../../components/jobs/Explained";
import { JobTable, resourcesOf } from "../../components/jobs/JobTable";
import { Page } from "../../components/Page";
import { Pager, usePaging } from "../../components/Pager";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { JobStatus } from "../../components/Status";
import { formatDuration, formatTime } from "../../format";
import { JobActions } from "./JobActions";
import { Log } from "./Log";
import { Usage } from "./Usage";

type JobDetails = Reply<"getJob">;

const TASKS_ON_A_PAGE = 25;
const STEPS_SHOWN = 50;
/** Its sentences speak of how long ago, and how long from now. */
const WHY_GAP_MS = 30_000;

const STEP_COLUMNS: Column<JobDetails["steps"][number]>[] = [
  { title: "Step", cell: (step) => step.id },
  { title: "Name", cell: (step) => step.name },
  { title: "State", cell: (step) => <JobStatus state={step.state} /> },
  { title: "Hosts", from: "sm", cell: (step) => step.hosts },
  { title: "Run time", kind: "figure", cell: (step) => formatDuration(step.elapsed_seconds) },
];

function Why({ id }: { id: string }) {
  const query = useApi<Reply<"explainJob">>(`${jobPath(id)}/why`, {}, { refetchInterval: WHY_GAP_MS });
  return (
    <Paper component="section" aria-label="Why" withBorder p="md">
      <Loaded query={query}>
        {({ jobs, remarks }) => (
          <Stack>
            {remarks.map((remark) => (
              <Text key={remark} size="sm">
                {remark}
              </Text>
            ))}
            {jobs.map((explanation) => (
              <Explained
                key={explanation.id}
                explanation={explanation}
                wayTo={({ command }) => command && <Copyable label="the command" text={command} />}
              />
            ))}
          </Stack>
        )}
      </Loaded>
    </Paper>
  );
}

function Tasks({ id }: { id: string }) {
  const paging = usePaging();
  const query = useJobs({ id, after: paging.after }, TASKS_ON_A_PAGE);
  return (
    <Section title="Tasks" flush>
      <Loaded query={query}>
        {({ jobs, next }) => (
          <>
            <JobTable brief jobs={jobs} />
            <Pager paging={paging} next={next} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function Script({ id }: { id: string }) {
  const [shown, { toggle }] = useDisclosure();
  const query = useApi<Reply<"getJobScript">>(`${jobPath(id)}/script`, {}, { enabled: shown });
  return (
    <Section
      title="Script"
      flush={!shown}
      actions={
        <Button variant="default" size="xs" aria-expanded={shown} onClick={toggle}>
          {shown ? "Hide" : "Show"}
        </Button>
      }
    >
      {shown && (
        <Loaded query={query}>
          {({ script }) => (
            <Code block mah="50vh" tabIndex={0}>
              {script}
            </Code>
          )}
        </Loaded>
      )}
    </Section>
  );
}

/** An array has no one place, start or end: its tasks have their own. */
function factsOfRun({ job, output }: JobDetails) {
  const started = job.state === "PENDING" ? null : job.started;
  return {
    Array: job.array_id && (
      <Link href={jobPath(job.array_id)} className="link">
        {job.array_id}
      </Link>
    ),
    Hosts: job.hosts,
    Started: started && formatTime(started),
    Ended: job.ended && formatTime(job.ended),
    "Run time": started && <Elapsed job={job} />,
    "Exit code": job.exit_code,
    Signal: job.signal !== 0 && job.signal,
    Attempt: job.attempt > 1 && job.attempt,
    Output: output,
  };
}

function Details({ details, own, isArray }: { details: JobDetails; own: boolean; isArray: boolean }) {
  const { job, folder } = details;
  const facts = {
    [isArray ? "Each task" : "Resources"]: resourcesOf(job),
    "Time limit": job.time_limit_seconds === null ? "None" : formatDuration(job.time_limit_seconds),
    Partition: job.partition,
    Account: job.account,
    QOS: job.qos,
    "Depends on": details.dependency,
    Modules: details.modules.join(", "),
    Comment: job.comment,
    Submitted: formatTime(job.submitted),
    ...(!isArray && factsOfRun(details)),
    Folder: own ? (
      <Link href={`/files?path=${encodeURIComponent(folder)}`} className="link">
        {folder}
      </Link>
    ) : (
      folder
    ),
  };
  return (
    <Section title="Details">
      <Facts facts={facts} />
    </Section>
  );
}

function JobView({ id, details }: { id: string; details: JobDetails }) {
  const me = useMe();
  const { job, tasks, steps } = details;
  const own = job.user === me.user;
  const mayRead = (own || me.admin) && job.kind === "batch";
  const isArray = job.array_id === id || job.task_count > 1;
  const hasRun = !isArray && job.started !== null && job.state !== "PENDING" && job.hosts !== null;
  const states = isArray ? Object.keys(tasks).filter((state) => tasks[state]) : [job.state];
  const waitingTasks = useApi<Reply<"listJobs">>("/jobs", { id, state: "PENDING", limit: 1 }, { enabled: isArray });
  const held = (waitingTasks.data?.jobs[0] ?? job).held;
  const description = (
    <Group gap="xs">
      <Group gap="xs" role="status" aria-label="State">
        {states.map((state) => (
          <JobStatus key={state} state={state} held={held} />
        ))}
      </Group>
      {isArray ? "Array" : "Job"} {id} of {job.user}
    </Group>
  );
  const actions = <JobActions id={id} job={job} states={states} held={held} isArray={isArray} />;
  return (
    <Page title={job.name || `Job ${id}`} description={description} actions={actions}>
      <div className="columns">
        <Stack gap="lg">
          <Why id={id} />
          {isArray && <Tasks id={job.array_id ?? id} />}
          {hasRun && mayRead && (
            <Log job={job} hasErrorFile={details.error !== null && details.error !== details.output} />
          )}
          {hasRun && <Usage job={job} />}
          {!isArray && steps.length > 1 && (
            <Section title={steps.length > STEPS_SHOWN ? `The last ${STEPS_SHOWN} steps` : "Steps"} flush>
              <DataTable
                label="Steps"
                columns={STEP_COLUMNS}
                rows={steps.slice(-STEPS_SHOWN)}
                rowKey={(step) => step.id}
              />
            </Section>
          )}
          {mayRead && <Script id={id} />}
        </Stack>
        <Details details={details} own={own} isArray={isArray} />
      </div>
    </Page>
  );
}

function NoSuchJob() {
  return (
    <Empty
      icon={SearchX}
      title="There is no such job"
      action={
        <Button component={Link} href="/jobs" variant="default">
          Search the jobs
        </Button>
      }
    >
      Its id may be mistyped, or it may be older than the history that this cluster keeps.
    </Empty>
  );
}

export default function JobPage() {
  const id = decodeURIComponent(useParams<{ id: string }>().id);
  const query = useApi<JobDetails>(jobPath(id));
  if (query.data) return <JobView id={id} details={query.data} />;
  return (
    <Page title={`Job ${id}`}>
      {query.error instanceof ApiError && query.error.status === 404 ? (
        <NoSuchJob />
      ) : (
        <Loaded query={query}>{() => null}</Loaded>
      )}
    </Page>
  );
}
