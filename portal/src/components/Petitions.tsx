import { Button, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { call } from "../api/client";
import { useMe } from "../api/me";
import { useApi } from "../api/queries";
import type { Petition, Reply } from "../api/types";
import { formatCount, formatTime } from "../format";
import { DataTable, type Column } from "./DataTable";
import { FormDialog, type Fields } from "./FormDialog";
import { Loaded } from "./states";
import { Status, type Tone } from "./Status";
import { useDialog } from "./useDialog";

export type PetitionKind = "quota" | "access";
type Decision = "Approve" | "Deny" | "Withdraw" | "Revoke";

export const PETITION_PATHS = ["/requests", "/quota", "/access"];

const TONES: Partial<Record<Petition["state"], Tone>> = {
  open: "waiting",
  granted: "good",
  denied: "bad",
  revoked: "bad",
};

function subjectOf({ gpus, account }: Petition): string {
  return gpus === undefined ? (account ?? "") : formatCount(gpus, "GPU");
}

/** The server lists other people's requests only to those who may decide them. */
function decisionsOn({ state, user }: Petition, me: { user: string; admin: boolean }): Decision[] {
  const own = user === me.user;
  if (state === "granted") return [own ? "Withdraw" : "Revoke"];
  if (state !== "open") return [];
  if (!own) return ["Approve", "Deny"];
  return me.admin ? ["Approve", "Withdraw"] : ["Withdraw"];
}

const COLUMNS: Column<Petition>[] = [
  { title: "User", cell: (petition) => petition.user },
  { title: "For", cell: subjectOf },
  { title: "Until", from: "sm", cell: ({ until }) => (until === null ? "No end" : formatTime(until)) },
  {
    title: "Reason",
    from: "sm",
    width: "35%",
    cell: ({ why, answer, decided_by }) => (
      <div style={{ overflowWrap: "anywhere" }}>
        {why}
        {answer && <div className="quiet">{decided_by ? `${decided_by}: ${answer}` : answer}</div>}
      </div>
    ),
  },
  { title: "State", cell: ({ state }) => <Status tone={TONES[state]}>{state}</Status> },
];

interface DecideProps {
  kind: PetitionKind;
  petition: Petition;
  decision: Decision;
  onClose: () => void;
}

function Decide({ kind, petition, decision, onClose }: DecideProps) {
  const send = (field: Fields) =>
    call("POST", `/requests/${kind}/${petition.id}/${decision.toLowerCase()}`, {
      json: {
        why: field("why") || undefined,
        gpus: Number(field("gpus")) || undefined,
        until: field("until") || undefined,
      },
    });
  return (
    <FormDialog
      title={`${decision} ${subjectOf(petition)} for ${petition.user}`}
      verb={decision}
      send={send}
      refreshes={PETITION_PATHS}
      onClose={onClose}
    >
      {petition.why && <q>{petition.why}</q>}
      {decision === "Approve" && kind === "quota" && (
        <TextInput name="gpus" type="number" min={1} label="GPUs" defaultValue={petition.gpus} />
      )}
      {decision === "Approve" && (
        <TextInput
          name="until"
          type="date"
          label="Until"
          description="Leave it empty for the end that was asked for."
        />
      )}
      <TextInput name="why" label="Note" data-autofocus />
    </FormDialog>
  );
}

interface Props {
  kind: PetitionKind;
  /** Past ones too. */
  all: boolean;
  /** Leaves out other people's. */
  onlyOwn?: boolean;
  empty: ReactNode;
}

/** Requests and grants, each with what the user may do about it. */
export function Petitions({ kind, all, onlyOwn = false, empty }: Props) {
  const me = useMe();
  const query = useApi<Reply<"listRequests">>(`/requests/${kind}`, { all });
  const dialog = useDialog<{ petition: Petition; decision: Decision }>();
  const buttons: Column<Petition> = {
    title: "Decide",
    kind: "buttons",
    cell: (petition) =>
      decisionsOn(petition, me).map((decision) => (
        <Button
          key={decision}
          size="compact-sm"
          variant={decision === "Approve" ? "light" : "default"}
          onClick={() => dialog.open({ petition, decision })}
        >
          {decision}
        </Button>
      )),
  };
  return (
    <>
      <Loaded query={query}>
        {({ requests }) => (
          <DataTable
            label={`Requests for ${kind}`}
            columns={[...COLUMNS, buttons]}
            rows={requests.filter(({ user }) => !onlyOwn || user === me.user).sort((a, b) => b.id - a.id)}
            rowKey={(petition) => petition.id}
            empty={empty}
          />
        )}
      </Loaded>
      {dialog.subject && <Decide kind={kind} {...dialog.subject} onClose={dialog.close} />}
    </>
  );
}
