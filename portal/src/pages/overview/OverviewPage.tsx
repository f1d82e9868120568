import { Button, Progress, Text } from "@mantine/core";
import { Plus, Rocket } from "lucide-react";
import { Link } from "wouter";
import { ACTIVE_STATES, isActive, useJobs } from "../../api/jobs";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Reply, Stock } from "../../api/types";
import { Figure } from "../../components/Figure";
import { JobTable } from "../../components/jobs/JobTable";
import { Page } from "../../components/Page";
import { QuotaMeters } from "../../components/QuotaMeters";
import { Section } from "../../components/Section";
import { Empty, Failure, Loaded } from "../../components/states";
import { Warnings } from "../../components/Warnings";
import { formatCount, formatNumber, formatTime } from "../../format";
import { HostMap } from "./HostMap";

type Cluster = Reply<"getCluster">;

const JOBS_SHOWN = 6;

function StockFigure({ stock }: { stock: Stock }) {
  const [kind = "", type] = stock.type.split(":");
  const away = stock.out_of_service + stock.unavailable;
  const notes = [
    `${stock.held} in use`,
    away > 0 && `${away} unavailable`,
    stock.free > 0 && stock.most_free_on_a_host !== undefined && `up to ${stock.most_free_on_a_host} free on one host`,
    stock.free_shards > 0 && `${formatCount(stock.free_shards, "shard")} free`,
  ];
  return (
    <Figure
      label={`${type ?? ""} ${kind.toUpperCase()}s`.trim()}
      value={formatNumber(stock.free)}
      unit={`of ${formatNumber(stock.total)} free`}
    >
      <Progress value={(100 * stock.free) / Math.max(stock.total, 1)} color="teal" size={6} mb={8} aria-label="Free" />
      <Text size="xs" c="dimmed">
        {notes.filter(Boolean).join(" · ")}
      </Text>
    </Figure>
  );
}

/** For a cluster with no devices. One too large for a single reply goes without. */
function CpuFigure() {
  const reply = useApi<Reply<"listHosts">>("/hosts").data;
  if (reply?.next !== null) return null;
  const serving = reply.hosts.filter(({ state }) => state === "up");
  const total = reply.hosts.reduce((sum, host) => sum + host.cpus, 0);
  const free = serving.reduce((sum, host) => sum + host.cpus - host.cpus_allocated, 0);
  return (
    <Figure label="CPUs" value={formatNumber(free)} unit={`of ${formatNumber(total)} free`}>
      <Progress value={(100 * free) / Math.max(total, 1)} color="teal" size={6} mb={8} aria-label="Free" />
      <Text size="xs" c="dimmed">
        {formatCount(serving.length, "host")} in service
      </Text>
    </Figure>
  );
}

function QueueFigure({ jobs }: { jobs: Cluster["jobs"] }) {
  return (
    <Figure label="Everyone's jobs" value={formatNumber(jobs.running)} unit="running">
      <Progress
        value={(100 * jobs.running) / Math.max(jobs.running + jobs.waiting, 1)}
        size={6}
        mb={8}
        aria-label="Running"
      />
      <Text size="xs" c="dimmed">
        {formatNumber(jobs.waiting)} waiting
      </Text>
    </Figure>
  );
}

function noticesOf({ problem, reservations }: Cluster): string[] {
  const maintenance = reservations
    .filter((reservation) => reservation.maintenance)
    .map(
      ({ hosts, start, end }) =>
        `Maintenance of ${formatCount(hosts.length, "host")} from ${formatTime(start)} to ${formatTime(end)}`,
    );
  return problem === null ? maintenance : [`New jobs are being refused: ${problem}`, ...maintenance];
}

/** Those that run or wait come first, however many have ended since they were submitted. */
function MyJobs() {
  const { user } = useMe();
  const active = useJobs({ user, state: ACTIVE_STATES.join(",") }, JOBS_SHOWN).data?.jobs ?? [];
  const latest = useJobs({ user }, JOBS_SHOWN);
  const empty = (
    <Empty icon={Rocket} title="You have no jobs yet">
      Submit one from a template, or upload your own scripts under Files.
    </Empty>
  );
  return (
    <Section
      title="My jobs"
      flush
      actions={
        <Button component={Link} href="/jobs" variant="subtle" size="compact-sm">
          See all
        </Button>
      }
    >
      <Loaded query={latest}>
        {({ jobs }) => {
          const ended = jobs.filter((job) => !isActive(job) && !active.some(({ number }) => number === job.number));
          return (
            <JobTable brief jobs={[...active, ...ended].slice(0, JOBS_SHOWN)} empty={jobs.length === 0 && empty} />
          );
        }}
      </Loaded>
    </Section>
  );
}

export default function OverviewPage() {
  const cluster = useApi<Cluster>("/cluster");
  const devices = useApi<Reply<"getDevices">>("/devices");
  return (
    <Page
      title="Overview"
      description={cluster.data ? `${cluster.data.name} · Muster ${cluster.data.version}` : "\u00a0"}
      actions={
        <Button component={Link} href="/submit" leftSection={<Plus size={16} />}>
          Submit a job
        </Button>
      }
    >
      <Failure error={cluster.error ?? devices.error} />
      <Warnings warnings={cluster.data && noticesOf(cluster.data)} />
      <div className="cards">
        {devices.data?.types.map((stock) => (
          <StockFigure key={stock.type} stock={stock} />
        ))}
        {devices.data?.types.length === 0 && <CpuFigure />}
        {cluster.data && <QueueFigure jobs={cluster.data.jobs} />}
      </div>
      <div className="columns">
        <MyJobs />
        <Section
          title="My quota"
          actions={
            <Button component={Link} href="/account?tab=quota" variant="subtle" size="compact-sm">
              Details
            </Button>
          }
        >
          <QuotaMeters />
        </Section>
      </div>
      <HostMap />
    </Page>
  );
}
