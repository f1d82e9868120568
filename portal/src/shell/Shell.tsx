import { Burger, Button, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Suspense } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { Loading } from "../components/states";
import { ROUTES } from "./routes";
import classes from "./Shell.module.css";

function isWithin(location: string, path: string): boolean {
  return location === path || location.startsWith(`${path}/`);
}

export function Shell() {
  const [location] = useLocation();
  const [opened, { toggle, close }] = useDisclosure();
  return (
    <div className={classes.shell}>
      <Button component="a" href="#main" className={classes.skip}>
        Skip to the page
      </Button>
      <header className={classes.side} data-opened={opened || undefined}>
        <div className={classes.brand}>
          <img src="/icon.svg" alt="" width={28} height={28} />
          <Text fw={700} flex={1}>
            Muster
          </Text>
          <Burger opened={opened} onClick={toggle} hiddenFrom="md" size="sm" aria-label="Menu" aria-expanded={opened} />
        </div>
        <nav className={classes.menu} aria-label="Pages">
          {ROUTES.map(
            ({ path, menu }) =>
              menu && (
                <Link
                  key={path}
                  href={path}
                  className={classes.link}
                  aria-current={isWithin(location, path) ? "page" : undefined}
                  onClick={close}
                >
                  <menu.icon size={18} />
                  {menu.label}
                </Link>
              ),
          )}
        </nav>
      </header>
      <main id="main" tabIndex={-1} className={classes.main}>
        <Suspense fallback={<Loading />}>
          <Switch>
            {ROUTES.map(({ path, page: Content }) => (
              <Route key={path} path={path}>
                <Content />
              </Route>
            ))}
          </Switch>
        </Suspense>
      </main>
    </div>
  );
}
