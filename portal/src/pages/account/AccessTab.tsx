import { Button, Textarea, TextInput } from "@mantine/core";
import { Inbox, Users } from "lucide-react";
import { call } from "../../api/client";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { DataTable, type Column } from "../../components/DataTable";
import { FormDialog, type Fields } from "../../components/FormDialog";
import { PETITION_PATHS, Petitions } from "../../components/Petitions";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { Status } from "../../components/Status";
import { useDialog } from "../../components/useDialog";

type Access = Reply<"getAccess">;

function AskToJoin({ account, onClose }: { account: string; onClose: () => void }) {
  const send = (field: Fields) =>
    call("POST", "/requests/access", { json: { account, why: field("why"), until: field("until") || undefined } });
  return (
    <FormDialog
      title={`Ask to join ${account}`}
      verb="Send the request"
      send={send}
      refreshes={PETITION_PATHS}
      onClose={onClose}
    >
      <Textarea name="why" label="Reason" required data-autofocus />
      <TextInput name="until" type="date" label="Until" description="Leave it empty to stay for good." />
    </FormDialog>
  );
}

export function AccessTab() {
  const { admin } = useMe();
  const query = useApi<Access>("/access");
  const asking = useDialog<string>();
  const columns: Column<Access["accounts"][number]>[] = [
    { title: "Account", cell: (row) => row.account },
    { title: "Description", from: "sm", cell: (row) => row.description || "–" },
    { title: "Sponsors", from: "sm", cell: (row) => row.sponsors.join(", ") || "–" },
    {
      title: "Membership",
      kind: "buttons",
      cell: (row) =>
        row.member ? (
          <Status tone="good">{row.sponsor ? "Sponsor" : "Member"}</Status>
        ) : (
          <Button
            variant="default"
            size="compact-sm"
            aria-label={`Ask to join ${row.account}`}
            onClick={() => asking.open(row.account)}
          >
            Ask to join
          </Button>
        ),
    },
  ];
  const noAccounts = (
    <Empty icon={Users} title="This cluster has no accounts">
      Everyone may submit jobs without joining one.
    </Empty>
  );
  const noRequests = (
    <Empty icon={Inbox} title="No requests">
      Yours appear here, and those for accounts that you sponsor.
    </Empty>
  );
  return (
    <>
      <Section title="Accounts" flush>
        <Loaded query={query}>
          {({ accounts }) => (
            <DataTable
              label="Accounts"
              columns={columns}
              rows={accounts}
              rowKey={(row) => row.account}
              empty={noAccounts}
            />
          )}
        </Loaded>
      </Section>
      {query.data && query.data.accounts.length > 0 && (
        <Section title="Requests" flush>
          <Petitions kind="access" all onlyOwn={admin} empty={noRequests} />
        </Section>
      )}
      {asking.subject && <AskToJoin account={asking.subject} onClose={asking.close} />}
    </>
  );
}
