import { Container } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { lazy, Suspense, useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { ApiError, loginEvents } from "../api/client";
import { MeContext, type Me } from "../api/me";
import { queryClient, useApi } from "../api/queries";
import { Loaded } from "../components/states";
import { resumeAfterProvider } from "../pages/login/destination";
import { ErrorBoundary } from "./ErrorBoundary";
import { Shell } from "./Shell";

const LoginPage = lazy(() => import("../pages/login/LoginPage"));

function askWhoAgain(): void {
  void queryClient.refetchQueries({ queryKey: ["/me"], type: "active" }, { cancelRefetch: false });
}

/** Nothing that was read for one user may be shown to the next. */
function useFreshPageForNewUser(user: string | undefined): void {
  const first = useRef(user);
  useEffect(() => {
    first.current ??= user;
    if (user !== first.current) location.reload();
    else if (user !== undefined) resumeAfterProvider();
  }, [user]);
}

/** When a login ends the page is hidden but kept, so that unsaved work is there after the next one. */
function Guarded() {
  const me = useApi<Me>("/me");
  // While it asks again after a failure, a query with no reply yet forgets its error.
  const lastError = useRef(me.error);
  if (!me.isPending) lastError.current = me.error;
  const loggedOut = lastError.current instanceof ApiError && lastError.current.status === 401;

  useFreshPageForNewUser(me.data?.user);
  useEffect(() => {
    loginEvents.addEventListener("refused", askWhoAgain);
    return () => loginEvents.removeEventListener("refused", askWhoAgain);
  }, []);

  return (
    <>
      {loggedOut && <LoginPage expired={me.data !== undefined} onLogin={() => void queryClient.invalidateQueries()} />}
      {me.data && (
        <MeContext.Provider value={me.data}>
          <Shell hidden={loggedOut} />
        </MeContext.Provider>
      )}
      {!me.data && !loggedOut && (
        <Container size="xs" pt="20vh">
          <Loaded query={me}>{() => null}</Loaded>
        </Container>
      )}
    </>
  );
}

export function LoginGate() {
  const [path] = useLocation();
  // A link that is pasted into a tab at /login changes only the fragment, which loads nothing.
  useWindowEvent("hashchange", () => {
    if (location.hash.startsWith("#link=")) location.reload();
  });
  return (
    <ErrorBoundary>
      <Suspense>{path === "/login" ? <LoginPage /> : <Guarded />}</Suspense>
    </ErrorBoundary>
  );
}
