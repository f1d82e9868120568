import { ActionIcon, Group, Text, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { LogOut, Moon, Sun } from "lucide-react";
import { call } from "../api/client";
import { useMe } from "../api/me";
import { useAction } from "../api/queries";

function leave(): void {
  sessionStorage.clear();
  location.assign("/login");
}

export function UserBar() {
  const { user } = useMe();
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const logOut = useAction(() => call("POST", "/logout"), { onSuccess: leave });
  return (
    <Group gap={4} wrap="nowrap" mt="auto" pt="sm" pl="sm" style={{ borderTop: "1px solid var(--line)" }}>
      <Text size="sm" fw={500} flex={1} truncate>
        {user}
      </Text>
      <ActionIcon
        variant="subtle"
        color="gray"
        size="lg"
        title={`Use the ${other} theme`}
        aria-label={`Use the ${other} theme`}
        onClick={() => setColorScheme(other)}
      >
        {other === "dark" ? <Moon size={17} /> : <Sun size={17} />}
      </ActionIcon>
      <ActionIcon
        variant="subtle"
        color="gray"
        size="lg"
        title="Log out"
        aria-label="Log out"
        onClick={() => logOut.mutate()}
      >
        <LogOut size={17} />
      </ActionIcon>
    </Group>
  );
}
