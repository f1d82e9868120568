import { Button } from "@mantine/core";
import { useDidUpdate } from "@mantine/hooks";
import { Compass } from "lucide-react";
import { Suspense, useRef } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { useLiveUpdates, type Connection } from "../api/live";
import { useMe } from "../api/me";
import { Page } from "../components/Page";
import { Empty, Loading } from "../components/states";
import { ErrorBoundary } from "./ErrorBoundary";
import { ROUTES, type PageRoute } from "./routes";
import classes from "./Shell.module.css";
import { Sidebar } from "./Sidebar";

const OUTAGES: Partial<Record<Connection, string>> = {
  "no server": "The connection is lost, so this page may be out of date. Trying again…",
  "no controller": "The controller does not answer. Running jobs go on, and this page will catch up.",
};

function NotFound() {
  return (
    <Page title="Page not found">
      <Empty
        icon={Compass}
        title="There is nothing at this address"
        action={
          <Button component={Link} href="/">
            Go to the overview
          </Button>
        }
      >
        The link may be mistyped, or meant for an admin.
      </Empty>
    </Page>
  );
}

function CurrentPage({ routes }: { routes: PageRoute[] }) {
  return (
    <Suspense fallback={<Loading />}>
      <Switch>
        {routes.map(({ path, page: Content }) => (
          <Route key={path} path={path}>
            <Content />
          </Route>
        ))}
        <Route component={NotFound} />
      </Switch>
    </Suspense>
  );
}

export function Shell({ hidden }: { hidden: boolean }) {
  const { admin } = useMe();
  const [location] = useLocation();
  const connection = useLiveUpdates(!hidden);
  const routes = ROUTES.filter(({ adminsOnly }) => admin || !adminsOnly);

  // As after a real page load, the keyboard and the eye start from the top of a new page.
  const main = useRef<HTMLElement>(null);
  useDidUpdate(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    window.scrollTo(0, 0);
  }, [location]);

  return (
    <div className={classes.shell} style={hidden ? { display: "none" } : undefined}>
      <Button component="a" href="#main" className={classes.skip}>
        Skip to the page
      </Button>
      <Sidebar routes={routes} connection={connection} />
      <main id="main" ref={main} tabIndex={-1} className={classes.main}>
        <div role="status" className={classes.outage}>
          {OUTAGES[connection]}
        </div>
        <ErrorBoundary key={location}>
          <CurrentPage routes={routes} />
        </ErrorBoundary>
      </main>
    </div>
  );
}
