import { Button } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { call } from "../../api/client";
import { useAction } from "../../api/queries";
import { Confirm } from "../../components/Confirm";

interface Props {
  /** The path of the list in the API. */
  list: string;
  item: { id: string | number; name: string };
  verb: string;
  consequence: string;
}

export function RemoveButton({ list, item, verb, consequence }: Props) {
  const [confirming, { open, close }] = useDisclosure();
  const remove = useAction(() => call("DELETE", `${list}/${encodeURIComponent(item.id)}`), { refreshes: [list] });
  return (
    <>
      <Button variant="default" size="compact-sm" aria-label={`${verb} ${item.name}`} onClick={open}>
        {verb}
      </Button>
      <Confirm
        opened={confirming}
        title={`${verb} ${item.name || "it"}?`}
        verb={verb}
        onConfirm={() => remove.mutate()}
        onClose={close}
      >
        {consequence}
      </Confirm>
    </>
  );
}
