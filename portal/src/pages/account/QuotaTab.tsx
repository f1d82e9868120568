import { Button, Text, Textarea, TextInput } from "@mantine/core";
import { Inbox } from "lucide-react";
import { call } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { DataTable, type Column } from "../../components/DataTable";
import { FormDialog, type Fields } from "../../components/FormDialog";
import { PETITION_PATHS, Petitions } from "../../components/Petitions";
import { QuotaMeters } from "../../components/QuotaMeters";
import { Section } from "../../components/Section";
import { Empty } from "../../components/states";
import { useDialog } from "../../components/useDialog";
import { formatCount, formatDuration, formatNumber } from "../../format";

type Quota = Reply<"getQuota">;

const CENTURY_SECONDS = 100 * 365 * 86400;

const SHARE_COLUMNS: Column<Quota["accounts"][number]>[] = [
  { title: "Account", cell: (row) => row.account || "No account" },
  { title: "Your share", kind: "figure", cell: (row) => `${formatNumber(100 * row.share)}%` },
  { title: "Your recent use", kind: "figure", cell: (row) => `${formatNumber(100 * row.usage)}%` },
  { title: "Priority factor", kind: "figure", cell: (row) => formatNumber(row.fair_share) },
];

function AskForMore({ rules, onClose }: { rules: Quota["grant_rules"]; onClose: () => void }) {
  const send = (field: Fields) =>
    call("POST", "/requests/quota", {
      json: { gpus: Number(field("gpus")), until: `now+${field("days")}days`, why: field("why") },
    });
  return (
    <FormDialog
      title="Ask for more GPUs"
      verb="Send the request"
      send={send}
      refreshes={PETITION_PATHS}
      onClose={onClose}
    >
      {rules.map(({ gpus, span_s: span }, index) => (
        <Text key={index} size="sm">
          Up to {formatCount(gpus, "GPU")} for {span > 0 && span < CENTURY_SECONDS ? formatDuration(span) : "any time"}{" "}
          can be granted at once.
        </Text>
      ))}
      <TextInput name="gpus" type="number" min={1} label="GPUs in all" required data-autofocus />
      <TextInput name="days" type="number" min={1} label="Days" defaultValue={3} required />
      <Textarea name="why" label="Reason" required />
    </FormDialog>
  );
}

export function QuotaTab() {
  const quota = useApi<Quota>("/quota").data;
  const asking = useDialog();
  const hasQuota = quota?.accounts.some(({ quota_gpus }) => quota_gpus !== null);
  return (
    <>
      <Section
        title="Quota and limits"
        actions={
          hasQuota && (
            <Button size="xs" onClick={() => asking.open(true)}>
              Ask for more
            </Button>
          )
        }
      >
        <QuotaMeters />
      </Section>
      {hasQuota && (
        <Section title="Requests" flush>
          <Petitions
            kind="quota"
            all
            onlyOwn
            empty={
              <Empty icon={Inbox} title="No requests">
                Ask for more GPUs when a deadline is near.
              </Empty>
            }
          />
        </Section>
      )}
      {quota && (
        <Section title="Fair share" flush>
          <DataTable label="Fair share" columns={SHARE_COLUMNS} rows={quota.accounts} rowKey={(row) => row.account} />
        </Section>
      )}
      {asking.subject && quota && <AskForMore rules={quota.grant_rules} onClose={asking.close} />}
    </>
  );
}
