import { ActionIcon, Anchor, Breadcrumbs, Menu, Text } from "@mantine/core";
import { ChevronRight, HardDrive, House } from "lucide-react";
import { Link } from "wouter";
import { useApi } from "../../api/queries";
import type { Reply } from "../../api/types";
import classes from "./files.module.css";
import { folderLink, shown, within, type Place } from "./places";

export function useRoots(job: string | undefined) {
  return useApi<Reply<"listFileRoots">>("/files/roots", { job }, { staleTime: 60_000 });
}

/** The way from an allowed folder down to `place`, after a menu of the other allowed folders. */
export function Crumbs({ place: { path, job } }: { place: Place }) {
  const { roots = [], home } = useRoots(job).data ?? {};
  const nameOf = (root: string) => (root === home ? "Home" : shown(root));
  const root = roots.find((folder) => `${path}/`.startsWith(within({ path: folder }, "").path)) ?? path;

  const crumbs = [{ name: nameOf(root), path: root }];
  for (const name of path.slice(root.length).split("/").filter(Boolean))
    crumbs.push({ name: shown(name), path: within({ path: crumbs.at(-1)?.path ?? root }, name).path });

  return (
    <nav aria-label="Folders above" className={classes.crumbs}>
      <Menu position="bottom-start">
        <Menu.Target>
          <ActionIcon variant="default" size={30} aria-label="Go to another place">
            <HardDrive size={16} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          {roots.map((folder) => (
            <Menu.Item
              key={folder}
              component={Link}
              href={folderLink({ path: folder, job })}
              leftSection={folder === home ? <House size={16} /> : <HardDrive size={16} />}
            >
              {nameOf(folder)}
            </Menu.Item>
          ))}
        </Menu.Dropdown>
      </Menu>
      <Breadcrumbs
        separator={<ChevronRight size={14} />}
        separatorMargin={4}
        classNames={{ breadcrumb: classes.crumb }}
      >
        {crumbs.map((crumb, index) =>
          index === crumbs.length - 1 ? (
            <Text key={crumb.path} size="sm" fw={600} aria-current="location">
              {crumb.name}
            </Text>
          ) : (
            <Anchor key={crumb.path} size="sm" component={Link} href={folderLink({ path: crumb.path, job })}>
              {crumb.name}
            </Anchor>
          ),
        )}
      </Breadcrumbs>
    </nav>
  );
}
