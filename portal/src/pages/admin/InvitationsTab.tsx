import { Button, Checkbox, NativeSelect, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { call } from "../../api/client";
import { useAction } from "../../api/queries";
import type { Reply } from "../../api/types";
import { Copyable } from "../../components/Copyable";
import { fieldsOf, type Fields } from "../../components/FormDialog";
import { Section } from "../../components/Section";
import { Failure } from "../../components/states";
import { formatCount, formatTime } from "../../format";

const ROLES = [
  { value: "compute", label: "Compute host: runs jobs" },
  { value: "login", label: "Login host: submits them" },
];
const LIFETIMES = [
  { value: "3600", label: "1 hour" },
  { value: "86400", label: "1 day" },
  { value: "604800", label: "7 days" },
];

function makeInvitation(field: Fields) {
  const json = {
    role: field("role"),
    admin: field("admin") !== "",
    uses: Number(field("uses")),
    lifetime_seconds: Number(field("lifetime")),
  };
  return call<Reply<"inviteHost">>("POST", "/invitations", { json });
}

export function InvitationsTab() {
  const [role, setRole] = useState("compute");
  const invite = useAction(makeInvitation, { showsError: true });
  return (
    <>
      <Section title="Invite a host">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            invite.mutate(fieldsOf(event));
          }}
        >
          <Stack gap="sm">
            <Text size="sm" c="dimmed">
              An invitation is one command, with which another machine joins this cluster.
            </Text>
            <SimpleGrid cols={{ base: 1, sm: 3 }}>
              <NativeSelect
                name="role"
                label="Role"
                data={ROLES}
                value={role}
                onChange={(event) => setRole(event.target.value)}
              />
              <TextInput
                name="uses"
                type="number"
                min={1}
                defaultValue={1}
                label="Number of hosts"
                required
                withAsterisk={false}
              />
              <NativeSelect name="lifetime" label="Expires after" data={LIFETIMES} />
            </SimpleGrid>
            {role === "login" && <Checkbox name="admin" label="Admins keep their rights there" />}
            <Failure error={invite.error} />
            <Button type="submit" loading={invite.isPending} style={{ alignSelf: "flex-start" }}>
              Make the invitation
            </Button>
          </Stack>
        </form>
      </Section>
      {invite.data && (
        <Section title="Run this on the new host">
          <Text size="sm" mb="xs">
            It admits {formatCount(invite.data.uses, "host")} until {formatTime(invite.data.expires)}. Keep it as you
            would a password.
          </Text>
          <Copyable label="the command" text={invite.data.command} />
        </Section>
      )}
    </>
  );
}
