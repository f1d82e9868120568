import { Modal, NativeSelect, Stack, TextInput } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { call } from "../../api/client";
import { useAction } from "../../api/queries";
import type { Reply } from "../../api/types";
import { FormButtons } from "../../components/FormDialog";
import { notifyDone } from "../../components/notify";
import { Failure } from "../../components/states";
import { formatCount } from "../../format";
import { baseName, fileLink, folderLink, parentOf, shown, within, type Place } from "./places";

interface DialogProps {
  place: Place;
  onClose: () => void;
}

interface NameDialogProps extends DialogProps {
  title: string;
  verb: string;
  label?: string;
  description?: string;
  initialName?: string;
  optional?: boolean;
  /** Gets the place of that name in the folder `place`. */
  act: (named: Place | undefined) => Promise<unknown>;
  children?: ReactNode;
}

function NameDialog({ place, onClose, title, verb, act, optional, initialName = "", ...field }: NameDialogProps) {
  const [name, setName] = useState(initialName);
  const action = useAction(act, { refreshes: ["/files"], showsError: true, onSuccess: onClose });
  const named = /^(\/|~\/)/.test(name) ? { ...place, path: name } : within(place, name);
  return (
    <Modal opened onClose={onClose} title={title}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate(name === "" ? undefined : named);
        }}
      >
        <Stack>
          <TextInput
            label={field.label ?? "Name"}
            description={field.description}
            required={!optional}
            withAsterisk={false}
            value={name}
            onChange={({ target }) => setName(target.value)}
            autoCapitalize="none"
            spellCheck={false}
            data-autofocus
          />
          {field.children}
          <Failure error={action.error} />
          <FormButtons verb={verb} pending={action.isPending} onClose={onClose} />
        </Stack>
      </form>
    </Modal>
  );
}

export function NewFolderDialog(props: DialogProps) {
  return (
    <NameDialog {...props} title="New folder" verb="Create" act={(query) => call("POST", "/files/folder", { query })} />
  );
}

export function NewFileDialog(props: DialogProps) {
  const [, navigate] = useLocation();
  const create = async (query: Place | undefined) => {
    const { path } = await call<{ path: string }>("PUT", "/files/content", { query, body: "" });
    navigate(fileLink({ ...props.place, path }));
  };
  return <NameDialog {...props} title="New file" verb="Create" act={create} />;
}

export function MoveDialog({ place, onClose }: DialogProps) {
  return (
    <NameDialog
      place={parentOf(place)}
      onClose={onClose}
      title={`Rename or move ${shown(baseName(place.path))}`}
      verb="Rename"
      description="To move it, write a path, such as old/run.sh or ~/run.sh."
      initialName={baseName(place.path)}
      act={(to) => call("POST", "/files/move", { query: { ...place, to: to?.path } })}
    />
  );
}

const CODE_PAGES = [
  { value: "", label: "English, or not Windows" },
  { value: "CP850", label: "Western European" },
  { value: "CP852", label: "Central European" },
  { value: "CP866", label: "Cyrillic" },
  { value: "CP737", label: "Greek" },
  { value: "CP857", label: "Turkish" },
  { value: "CP932", label: "Japanese" },
  { value: "CP949", label: "Korean" },
  { value: "CP936", label: "Chinese, simplified" },
  { value: "CP950", label: "Chinese, traditional" },
];

export function UnzipDialog({ place, onClose, onNotes }: DialogProps & { onNotes: (notes: string[]) => void }) {
  const [, navigate] = useLocation();
  const [encoding, setEncoding] = useState("");
  const unzip = async (to: Place | undefined) => {
    const query = { ...place, to: to?.path, name_encoding: encoding };
    const made = await call<Reply<"unpackArchive">>("POST", "/files/unpack", { query });
    notifyDone(`Unzipped ${formatCount(made.files, "file")} into ${shown(baseName(made.path))}.`);
    onNotes(made.notes);
    if (location.pathname === "/files") navigate(folderLink({ ...place, path: made.path }));
  };
  return (
    <NameDialog
      place={parentOf(place)}
      onClose={onClose}
      title={`Unzip ${shown(baseName(place.path))}`}
      verb="Unzip"
      label="New folder"
      description="Leave it empty to take the name from the archive. Nothing is overwritten."
      optional
      act={unzip}
    >
      <NativeSelect
        label="Language of the computer that made it"
        description="Only matters if names come out garbled."
        data={CODE_PAGES}
        value={encoding}
        onChange={({ target }) => setEncoding(target.value)}
      />
    </NameDialog>
  );
}
