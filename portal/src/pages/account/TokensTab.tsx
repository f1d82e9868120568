import { Button, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { Braces } from "lucide-react";
import { useState, type ReactNode } from "react";
import { apiUrl, call } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { Copyable } from "../../components/Copyable";
import { DataTable, type Column } from "../../components/DataTable";
import { FormDialog, type Fields } from "../../components/FormDialog";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { useDialog } from "../../components/useDialog";
import { formatCount, formatTime } from "../../format";
import { RemoveButton } from "./RemoveButton";

type Credential = Reply<"listTokens">["tokens"][number];

const LIFETIMES = [1, 7, 30, 90, 365].map((days) => ({ value: `${days * 86400}`, label: formatCount(days, "day") }));

interface CredentialsProps {
  list: "tokens" | "logins";
  label: string;
  verb: string;
  consequence: string;
  empty?: ReactNode;
}

function Credentials({ list, label, verb, consequence, empty }: CredentialsProps) {
  const query = useApi<Partial<Record<typeof list, Credential[]>>>(`/${list}`);
  const columns: Column<Credential>[] = [
    { title: "Name", width: "45%", cell: (item) => item.name },
    { title: "Made", from: "sm", cell: (item) => formatTime(item.created) },
    { title: "Expires", cell: (item) => formatTime(item.expires) },
    {
      title: verb,
      kind: "buttons",
      width: 110,
      cell: (item) => <RemoveButton list={`/${list}`} item={item} verb={verb} consequence={consequence} />,
    },
  ];
  return (
    <Loaded query={query}>
      {(reply) => (
        <DataTable label={label} columns={columns} rows={reply[list] ?? []} rowKey={(item) => item.id} empty={empty} />
      )}
    </Loaded>
  );
}

export function TokensTab() {
  const making = useDialog();
  const [secret, setSecret] = useState("");
  const make = async (field: Fields) => {
    const json = { name: field("name"), lifetime_seconds: Number(field("lifetime")) };
    setSecret((await call<Reply<"createToken">>("POST", "/tokens", { json })).token);
  };
  const empty = (
    <Empty icon={Braces} title="No tokens">
      A token lets a script use the API with your rights.
    </Empty>
  );
  return (
    <>
      {secret && (
        <Section
          title="Your new token"
          actions={
            <Button variant="default" size="xs" onClick={() => setSecret("")}>
              Hide
            </Button>
          }
        >
          <Stack gap="xs">
            <Text size="sm">Copy it now, since it is not shown again. Anyone who has it can act as you.</Text>
            <Copyable label="the token" text={secret} />
            <Text size="sm">To try it, put it in the variable MUSTER_TOKEN and run:</Text>
            <Copyable
              label="the command"
              text={`curl -H "Authorization: Bearer $MUSTER_TOKEN" ${location.origin}${apiUrl("/jobs")}`}
            />
          </Stack>
        </Section>
      )}
      <Section
        title="API tokens"
        flush
        actions={
          <Button size="xs" onClick={() => making.open(true)}>
            Make a token
          </Button>
        }
      >
        <Credentials
          list="tokens"
          label="Tokens"
          verb="Revoke"
          consequence="Scripts that use it will be refused from now on."
          empty={empty}
        />
      </Section>
      <Section title="Logins" flush>
        <Credentials
          list="logins"
          label="Logins"
          verb="End"
          consequence="That browser is logged out, and its terminals are closed."
        />
      </Section>
      {making.subject && (
        <FormDialog title="Make a token" verb="Make it" send={make} refreshes={["/tokens"]} onClose={making.close}>
          <TextInput name="name" label="Name" description="What it is for" required data-autofocus />
          <NativeSelect name="lifetime" label="Expires after" data={LIFETIMES} defaultValue={30 * 86400} />
        </FormDialog>
      )}
    </>
  );
}
