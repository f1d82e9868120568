import { Button, Code, Textarea } from "@mantine/core";
import { KeyRound } from "lucide-react";
import { ApiError, call } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { DataTable, type Column } from "../../components/DataTable";
import { FormDialog, type Fields } from "../../components/FormDialog";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { useDialog } from "../../components/useDialog";
import { formatTime } from "../../format";
import { RemoveButton } from "./RemoveButton";

type Keys = Reply<"listSshKeys">;

const COLUMNS: Column<Keys["keys"][number]>[] = [
  { title: "Name", cell: (key) => key.name || "–" },
  { title: "Type", cell: (key) => key.type },
  { title: "Fingerprint", from: "sm", cell: (key) => <Code>{key.fingerprint}</Code> },
  { title: "Added", from: "lg", cell: (key) => formatTime(key.created) },
  {
    title: "Remove",
    kind: "buttons",
    cell: (key) => (
      <RemoveButton list="/ssh-keys" item={key} verb="Remove" consequence="It will no longer let you into your jobs." />
    ),
  },
];

async function addKey(field: Fields): Promise<void> {
  // The server would refuse it too, but by then it would have left the user's machine.
  if (/PRIVATE KEY|Private-Lines/.test(field("key"))) {
    throw new ApiError(400, "that is a private key, so it was not sent", "paste the file whose name ends in .pub");
  }
  await call("POST", "/ssh-keys", { json: { key: field("key") } });
}

export function KeysTab() {
  const query = useApi<Keys>("/ssh-keys");
  const adding = useDialog();
  const empty = (
    <Empty icon={KeyRound} title="No keys yet">
      With a public key here, ssh and editors such as VS Code can reach your jobs.
    </Empty>
  );
  return (
    <Section
      title="SSH keys"
      flush
      actions={
        <Button size="xs" onClick={() => adding.open(true)}>
          Add a key
        </Button>
      }
    >
      <Loaded query={query}>
        {({ keys }) => (
          <DataTable label="SSH keys" columns={COLUMNS} rows={keys} rowKey={(key) => key.id} empty={empty} />
        )}
      </Loaded>
      {adding.subject && (
        <FormDialog title="Add an SSH key" verb="Add" send={addKey} refreshes={["/ssh-keys"]} onClose={adding.close}>
          <Textarea
            name="key"
            label="Public key"
            description="The text of a file such as .ssh/id_ed25519.pub in your home folder. ssh-keygen makes one, on Windows too."
            placeholder="ssh-ed25519 AAAA…"
            rows={5}
            spellCheck={false}
            required
            data-autofocus
          />
        </FormDialog>
      )}
    </Section>
  );
}
