import { ActionIcon, Code, Group } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";

/** A command or a secret, with a button that copies it. */
export function Copyable({ label, text }: { label: string; text: string }) {
  const clipboard = useClipboard();
  return (
    <Group gap="xs" wrap="nowrap" align="flex-start">
      <Code block flex={1} miw={0} py={6} style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
        {text}
      </Code>
      <ActionIcon variant="default" size={30} aria-label={`Copy ${label}`} onClick={() => clipboard.copy(text)}>
        {clipboard.copied ? <Check size={15} /> : <Copy size={15} />}
      </ActionIcon>
    </Group>
  );
}
