import { NativeSelect } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { DataTable, type Column } from "../../components/DataTable";
import { Figure } from "../../components/Figure";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { formatNumber } from "../../format";

type Usage = Reply<"getUsage">;

const COLUMNS: Column<Usage["total"]>[] = [
  { title: "Account", cell: (row) => row.account || "No account" },
  {
    title: "Hours by device",
    from: "sm",
    cell: ({ devices }) =>
      devices.map(({ kind, type, hours }) => `${type || kind}: ${formatNumber(hours)}`).join(" · ") || "–",
  },
  { title: "Jobs", kind: "figure", cell: (row) => formatNumber(row.jobs) },
  { title: "GPU hours", kind: "figure", cell: (row) => formatNumber(row.gpu_hours) },
  { title: "CPU hours", kind: "figure", cell: (row) => formatNumber(row.cpu_hours) },
];

function periods() {
  const now = new Date();
  const months = Array.from({ length: 12 }, (_, back) => new Date(now.getFullYear(), now.getMonth() - back));
  return [
    { value: "", label: "The last 30 days" },
    ...months.map((month) => ({
      value: `${month.getFullYear()}-${String(month.getMonth() + 1).padStart(2, "0")}`,
      label: month.toLocaleDateString(undefined, { month: "long", year: "numeric" }),
    })),
  ];
}

export function UsageTab() {
  const { user } = useMe();
  const [month, setMonth] = useState("");
  const query = useApi<Usage>("/usage", { user, month, by: "account" }, { placeholderData: keepPreviousData });
  const empty = (
    <Empty icon={ChartColumn} title="No jobs ran in this period">
      Hours count for what your jobs hold, whether or not they use it.
    </Empty>
  );
  return (
    <>
      <NativeSelect
        aria-label="Period"
        w={220}
        data={periods()}
        value={month}
        onChange={(event) => setMonth(event.target.value)}
      />
      <Loaded query={query}>
        {({ usage, total }) => (
          <>
            <div className="cards">
              <Figure label="GPU time" value={formatNumber(total.gpu_hours)} unit="hours" />
              <Figure label="CPU time" value={formatNumber(total.cpu_hours)} unit="hours" />
              <Figure label="Jobs" value={formatNumber(total.jobs)} />
            </div>
            <Section title="By account" flush>
              <DataTable
                label="Usage by account"
                columns={COLUMNS}
                rows={usage}
                rowKey={(row) => row.account ?? ""}
                empty={empty}
              />
            </Section>
          </>
        )}
      </Loaded>
    </>
  );
}
