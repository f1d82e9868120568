import { Burger, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Link, useLocation } from "wouter";
import type { Connection } from "../api/live";
import { Status } from "../components/Status";
import type { PageRoute } from "./routes";
import classes from "./Shell.module.css";
import { UserBar } from "./UserBar";

function isWithin(location: string, path: string): boolean {
  return location === path || location.startsWith(`${path}/`);
}

/** On a narrow screen it is a bar across the top, which opens into the menu. */
export function Sidebar({ routes, connection }: { routes: PageRoute[]; connection: Connection }) {
  const [location] = useLocation();
  const [opened, { toggle, close }] = useDisclosure();
  return (
    <header className={classes.side} data-opened={opened || undefined}>
      <div className={classes.brand}>
        <img src="/icon.svg" alt="" width={28} height={28} />
        <Text fw={700} flex={1}>
          Muster
        </Text>
        {connection === "live" && <Status tone="good">Live</Status>}
        <Burger opened={opened} onClick={toggle} hiddenFrom="md" size="sm" aria-label="Menu" aria-expanded={opened} />
      </div>
      <nav className={classes.menu} aria-label="Pages">
        {routes.map(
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
        <UserBar />
      </nav>
    </header>
  );
}
