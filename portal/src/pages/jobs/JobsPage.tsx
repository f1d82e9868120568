import { Button, Group, Loader, NativeSelect, Paper, SegmentedControl, TextInput } from "@mantine/core";
import { useDebouncedValue, useHotkeys } from "@mantine/hooks";
import { Plus, Rocket, Search, SearchX } from "lucide-react";
import { useRef } from "react";
import { Link } from "wouter";
import { ACTIVE_STATES, useJobs } from "../../api/jobs";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { JobTable } from "../../components/jobs/JobTable";
import { Page } from "../../components/Page";
import { Pager, usePaging } from "../../components/Pager";
import { Empty, Loaded } from "../../components/states";
import { useAddressQuery } from "../../components/useAddressQuery";

const JOBS_ON_A_PAGE = 50;
const TYPING_PAUSE_MS = 200;

const SELECT_FLEX = "1 1 9rem";

const STATES = [
  { value: "", label: "Any state" },
  { value: ACTIVE_STATES.join(","), label: "Running or waiting" },
  { value: "RUNNING", label: "Running" },
  { value: "PENDING", label: "Waiting" },
  { value: "COMPLETED", label: "Completed" },
  { value: "FAILED,TIMEOUT,OUT_OF_MEMORY,NODE_FAIL,DEADLINE", label: "Failed" },
  { value: "CANCELLED,PREEMPTED", label: "Cancelled" },
];

const WHOSE = [
  { value: "", label: "Mine" },
  { value: "everyone", label: "Everyone's" },
];

type FilterName = "search" | "whose" | "state" | "partition";

/** The filters are in the address, so that they survive going back and can be sent to someone. */
function useFilters() {
  const [parameters, setParameters] = useAddressQuery();
  return {
    get: (name: FilterName) => parameters.get(name) ?? "",
    set: (name: FilterName, value: string) => {
      const changed = Object.entries({ ...Object.fromEntries(parameters), [name]: value });
      setParameters(
        changed.filter(([, kept]) => kept !== ""),
        { replace: true },
      );
    },
  };
}

function Filters({ busy }: { busy: boolean }) {
  const { get, set } = useFilters();
  const partitions = useApi<Reply<"listPartitions">>("/partitions").data?.partitions ?? [];
  const search = useRef<HTMLInputElement>(null);
  useHotkeys([["/", () => search.current?.focus(), { usePhysicalKeys: false }]]);
  return (
    <Group gap="xs" p="md" role="search">
      <TextInput
        ref={search}
        type="search"
        aria-label="Search jobs"
        placeholder="Search by name, id, user or comment"
        leftSection={busy ? <Loader size={14} /> : <Search size={16} />}
        flex="20 1 16rem"
        value={get("search")}
        onChange={(event) => set("search", event.target.value)}
      />
      <SegmentedControl
        aria-label="Whose jobs"
        data={WHOSE}
        value={get("whose")}
        onChange={(whose) => set("whose", whose)}
      />
      <NativeSelect
        aria-label="State"
        flex={SELECT_FLEX}
        data={STATES}
        value={get("state")}
        onChange={(event) => set("state", event.target.value)}
      />
      {partitions.length > 1 && (
        <NativeSelect
          aria-label="Partition"
          flex={SELECT_FLEX}
          data={[{ value: "", label: "Any partition" }, ...partitions.map(({ name }) => name)]}
          value={get("partition")}
          onChange={(event) => set("partition", event.target.value)}
        />
      )}
    </Group>
  );
}

function NoJobs({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty
      icon={SearchX}
      title="No jobs match"
      action={
        <Button component={Link} href="/jobs" variant="default">
          Clear the filters
        </Button>
      }
    >
      Try fewer words, another state, or everyone's jobs.
    </Empty>
  ) : (
    <Empty icon={Rocket} title="No jobs yet">
      Jobs appear here as soon as they are submitted, from the portal or with sbatch.
    </Empty>
  );
}

export default function JobsPage() {
  const { user } = useMe();
  const { get } = useFilters();
  const [search] = useDebouncedValue(get("search").trim(), TYPING_PAUSE_MS);
  const filters = { search, state: get("state"), partition: get("partition") };
  const query = { ...filters, user: get("whose") === "everyone" ? "" : user };
  const paging = usePaging(JSON.stringify(query));
  const page = useJobs({ ...query, after: paging.after }, JOBS_ON_A_PAGE);
  return (
    <Page
      title="Jobs"
      description="The newest first"
      actions={
        <Button component={Link} href="/submit" leftSection={<Plus size={16} />}>
          Submit a job
        </Button>
      }
    >
      <Paper withBorder className="section">
        <Filters busy={page.isPlaceholderData} />
        <Loaded query={page}>
          {({ jobs, next }) => (
            <>
              <JobTable jobs={jobs} empty={<NoJobs filtered={Object.values(filters).some(Boolean)} />} />
              <Pager paging={paging} next={next} />
            </>
          )}
        </Loaded>
      </Paper>
    </Page>
  );
}
