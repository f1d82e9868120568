import { Button, Center, Code, Divider, Paper, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useEffect, useState, type FormEvent } from "react";
import { ApiError, apiUrl, call } from "../../api/client";
import type { Me } from "../../api/me";
import { useAction, useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import { Failure, Loaded } from "../../components/states";
import { destination, rememberForProvider } from "./destination";

type Credential = { user: string; password: string } | { link: string };

// The address carries only a code, so that nobody can put words on this page by sending a link to it.
const PROVIDER_ERRORS = new Map([
  ["denied", new ApiError(401, "the login was refused", "ask an admin whether you have an account on this cluster")],
  ["busy", new ApiError(429, "there have been too many tries", "wait a minute and try again")],
  ["unavailable", new ApiError(503, "the login could not be checked", "try again, and tell an admin if it goes on")],
]);

/** Takes the secret out of the address, so that it is used once and is not kept in the history. */
function takeLink(): string | null {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  if (link !== null) history.replaceState(null, "", location.pathname + location.search);
  return link;
}

function PasswordForm({ busy, onSubmit }: { busy: boolean; onSubmit: (credential: Credential) => void }) {
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const submit = (event: FormEvent) => {
    event.preventDefault();
    onSubmit({ user: user.trim(), password });
  };
  return (
    <Stack component="form" gap="sm" onSubmit={submit}>
      <TextInput
        label="User name"
        name="username"
        autoComplete="username"
        autoCapitalize="none"
        spellCheck={false}
        autoFocus
        required
        withAsterisk={false}
        value={user}
        onChange={(event) => setUser(event.target.value)}
      />
      <TextInput
        label="Password"
        name="password"
        type="password"
        autoComplete="current-password"
        required
        withAsterisk={false}
        value={password}
        onChange={(event) => setPassword(event.target.value)}
      />
      <Button type="submit" mt="xs" loading={busy}>
        Log in
      </Button>
    </Stack>
  );
}

function LinkOffer({ user, onStay, onUse }: { user: string; onStay: () => void; onUse: () => void }) {
  return (
    <Stack gap="sm">
      <Text size="sm">
        You are already logged in as {user}. This link logs you in as whoever made it, so use it only if that was you.
      </Text>
      <Button onClick={onStay}>Go on as {user}</Button>
      <Button variant="default" onClick={onUse}>
        Use the link
      </Button>
    </Stack>
  );
}

interface Props {
  /** The user was logged in on this page before. */
  expired?: boolean;
  onLogin?: () => void;
}

export default function LoginPage({ expired = false, onLogin = () => location.replace(destination()) }: Props) {
  useDocumentTitle("Log in · Muster");
  const methods = useApi<Reply<"listLoginMethods">>("/login");
  const logIn = useAction((json: Credential) => call("POST", "/login", { json }), {
    showsError: true,
    onSuccess: onLogin,
  });
  const providerError = PROVIDER_ERRORS.get(new URLSearchParams(location.hash.slice(1)).get("error") ?? "");

  // A link may be someone else's, and work that is done under its login would land in their account.
  const [offer, setOffer] = useState<{ link: string; currentUser: string }>();
  const { mutate } = logIn;
  useEffect(() => {
    const link = takeLink();
    if (link === null) return;
    call<Me>("GET", "/me").then(
      ({ user }) => setOffer({ link, currentUser: user }),
      () => mutate({ link }),
    );
  }, [mutate]);

  return (
    <Center component="main" mih="100dvh" p="md" pos="relative" bg="var(--canvas)" style={{ zIndex: 1000 }}>
      <Stack w="100%" maw={380} align="stretch" pb="10vh">
        <Stack align="center" gap={6} ta="center">
          <img src="/icon.svg" alt="" width={48} height={48} />
          <Title order={1} mt="xs">
            Log in to Muster
          </Title>
          <Text c="dimmed" size="sm">
            {expired ? "Your login has ended. Log in to go on where you were." : methods.data?.cluster}
          </Text>
        </Stack>
        <Failure error={logIn.error ?? providerError ?? null} />
        <Paper withBorder shadow="xs" p="xl">
          {offer ? (
            <LinkOffer
              user={offer.currentUser}
              onStay={onLogin}
              onUse={() => {
                setOffer(undefined);
                mutate({ link: offer.link });
              }}
            />
          ) : (
            <Loaded query={methods}>
              {({ password, oidc }) => (
                <Stack>
                  {oidc && (
                    <Button
                      component="a"
                      href={apiUrl("/login/oidc")}
                      variant={password ? "default" : "filled"}
                      onClick={rememberForProvider}
                    >
                      Log in with {oidc.label}
                    </Button>
                  )}
                  {oidc && password && <Divider label="or" />}
                  {password && <PasswordForm busy={logIn.isPending} onSubmit={mutate} />}
                  {!oidc && !password && (
                    <Text size="sm" ta="center">
                      Run <Code>muster web --link</Code> on the cluster, and open the link that it prints.
                    </Text>
                  )}
                </Stack>
              )}
            </Loaded>
          )}
        </Paper>
      </Stack>
    </Center>
  );
}
