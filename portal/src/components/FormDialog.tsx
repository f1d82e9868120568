import { Button, Group, Modal, Stack, type GroupProps } from "@mantine/core";
import type { FormEvent, ReactNode } from "react";
import { useAction } from "../api/queries";
import { Failure } from "./states";

/** Gives the trimmed text of the field with that name. */
export type Fields = (name: string) => string;

export function fieldsOf(event: FormEvent<HTMLFormElement>): Fields {
  const data = new FormData(event.currentTarget);
  return (name) => {
    const value = data.get(name);
    return typeof value === "string" ? value.trim() : "";
  };
}

interface ButtonsProps extends Pick<GroupProps, "mt"> {
  verb: string;
  pending: boolean;
  onClose: () => void;
}

/** The last row of a form in a dialog. */
export function FormButtons({ verb, pending, onClose, mt }: ButtonsProps) {
  return (
    <Group justify="flex-end" gap="xs" mt={mt}>
      <Button variant="default" onClick={onClose}>
        Go back
      </Button>
      <Button type="submit" loading={pending}>
        {verb}
      </Button>
    </Group>
  );
}

interface Props {
  title: string;
  /** The words on the button that sends the form. */
  verb: string;
  send: (fields: Fields) => Promise<unknown>;
  refreshes: string[];
  onClose: () => void;
  children: ReactNode;
}

/** Stays open, with what was typed, until the server has accepted it. */
export function FormDialog({ title, verb, send, refreshes, onClose, children }: Props) {
  const action = useAction(send, { refreshes, showsError: true, onSuccess: onClose });
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    event.stopPropagation();
    action.mutate(fieldsOf(event));
  };
  return (
    <Modal opened onClose={onClose} title={title} closeOnClickOutside={false}>
      <form onSubmit={submit}>
        <Stack gap="sm">
          {children}
          <Failure error={action.error} />
          <FormButtons verb={verb} pending={action.isPending} onClose={onClose} mt="xs" />
        </Stack>
      </form>
    </Modal>
  );
}
