import { Button, Text, TextInput } from "@mantine/core";
import { call } from "../../api/client";
import { useAction } from "../../api/queries";
import { FormDialog } from "../FormDialog";
import { useDialog } from "../useDialog";

const CHANGED = ["/hosts", "/devices"];

interface Props {
  /** The path of the host or device in the API. */
  path: string;
  name: string;
  inService: boolean;
}

/** Takes a host or a device out of service, or returns it. */
export function DrainButton({ path, name, inService }: Props) {
  const dialog = useDialog();
  const resume = useAction(() => call("POST", `${path}/resume`), { refreshes: CHANGED });
  const verb = inService ? "Drain" : "Resume";
  return (
    <>
      <Button
        variant="default"
        size="compact-sm"
        aria-label={`${verb} ${name}`}
        onClick={() => (inService ? dialog.open(true) : resume.mutate())}
      >
        {verb}
      </Button>
      {dialog.subject && (
        <FormDialog
          title={`Drain ${name}`}
          verb="Drain"
          send={(field) => call("POST", `${path}/drain`, { json: { reason: field("reason") } })}
          refreshes={CHANGED}
          onClose={dialog.close}
        >
          <Text size="sm">Its running jobs go on, and it gets no new ones.</Text>
          <TextInput name="reason" label="Reason" description="Everyone can see it." required data-autofocus />
        </FormDialog>
      )}
    </>
  );
}
