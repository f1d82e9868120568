import { Button, Text } from "@mantine/core";
import { Equal, HeartPulse } from "lucide-react";
import { call } from "../../api/client";
import { useAction, useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { DataTable, type Column } from "../../components/DataTable";
import { Section } from "../../components/Section";
import { Sentence } from "../../components/Sentence";
import { Empty, Loaded } from "../../components/states";
import { Status } from "../../components/Status";
import { formatCount } from "../../format";

type Health = Reply<"getHealth">;
type Finding = Health["hosts"][number]["checks"][number] & { hosts: string[] };

const NAMES_SHOWN = 8;

function someOf(hosts: string[]): string {
  const more = hosts.length - NAMES_SHOWN;
  return hosts.slice(0, NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** One row for each fault, however many hosts have it, with failures before warnings. */
function findingsOf({ hosts }: Health): Finding[] {
  const findings = new Map<string, Finding>();
  for (const host of hosts) {
    for (const fault of host.checks.filter(({ result }) => result !== "pass")) {
      const key = `${fault.name} ${fault.found}`;
      const finding = findings.get(key) ?? { ...fault, hosts: [] };
      finding.hosts.push(host.host);
      findings.set(key, finding);
    }
  }
  return [...findings.values()].sort((a, b) => a.result.localeCompare(b.result));
}

const FINDING_COLUMNS: Column<Finding>[] = [
  { title: "Hosts", width: "25%", cell: ({ hosts }) => someOf(hosts) },
  {
    title: "Found",
    cell: ({ name, result, found, remedy }) => (
      <>
        <Status tone={result === "fail" ? "bad" : "waiting"}>{result === "fail" ? "Failed" : "Warning"}</Status>{" "}
        <b>{name}</b>
        <div>
          <Sentence>{found}</Sentence>
        </div>
        <div className="quiet">
          <Sentence>{remedy}</Sentence>
        </div>
      </>
    ),
  },
];

const DIFFERENCE_COLUMNS: Column<Health["differences"][number]>[] = [
  { title: "What differs", width: "25%", cell: ({ name, role }) => `${name}, among ${role} hosts` },
  {
    title: "Values",
    cell: ({ values, majority }) =>
      values.map(({ value, hosts }) => (
        <Text key={value} size="sm" c={value === majority ? "dimmed" : undefined}>
          <b>{value || "none"}</b> on {someOf(hosts)}
        </Text>
      )),
  },
];

export function HealthTab() {
  const query = useApi<Health>("/health");
  const check = useAction(() => call("POST", "/health/check"), {
    refreshes: ["/health"],
    done: "The hosts have checked themselves.",
  });
  return (
    <Loaded query={query}>
      {(health) => (
        <>
          <Section
            title="Health"
            flush
            actions={
              <Button size="xs" loading={check.isPending} onClick={() => check.mutate()}>
                Check now
              </Button>
            }
          >
            <DataTable
              label="Findings"
              columns={FINDING_COLUMNS}
              rows={findingsOf(health)}
              rowKey={({ name, found }) => `${name} ${found}`}
              empty={
                <Empty icon={HeartPulse} title="Every check passes">
                  {formatCount(health.hosts.length, "host")} reported.
                </Empty>
              }
            />
          </Section>
          <Section title="Drift" flush>
            <DataTable
              label="Differences"
              columns={DIFFERENCE_COLUMNS}
              rows={health.differences}
              rowKey={({ role, name }) => `${role} ${name}`}
              empty={
                <Empty icon={Equal} title="The hosts agree">
                  Differences in drivers, kernels and the like would appear here.
                </Empty>
              }
            />
          </Section>
        </>
      )}
    </Loaded>
  );
}
