import { ActionIcon, Menu, Table, Text, UnstyledButton, VisuallyHidden } from "@mantine/core";
import { ArrowDown, ArrowUp, Download, Ellipsis, PackageOpen, Pencil, Play, Trash2 } from "lucide-react";
import { Link } from "wouter";
import { formatBytes, formatTime } from "../../format";
import classes from "./files.module.css";
import { iconOf, isArchive, isJobScript } from "./kinds";
import { contentUrl, fileLink, folderLink, shown, submitLink, within, type Entry, type Place } from "./places";

export interface Order {
  sort: "name" | "size" | "modified";
  descending: boolean;
}

export type EntryAction = "unzip" | "move" | "delete";

interface RowProps {
  entry: Entry;
  place: Place;
  onAction: (action: EntryAction, entry: Entry) => void;
}

function EntryMenu({ entry, place, onAction }: RowProps) {
  const isFile = entry.kind === "file";
  return (
    <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <ActionIcon variant="subtle" color="gray" aria-label={`Actions for ${shown(entry.name)}`}>
          <Ellipsis size={18} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        {isFile && isJobScript(entry.name) && !place.job && (
          <Menu.Item component={Link} href={submitLink(place)} leftSection={<Play size={16} />}>
            Submit as a job
          </Menu.Item>
        )}
        {isFile && isArchive(entry.name) && (
          <Menu.Item onClick={() => onAction("unzip", entry)} leftSection={<PackageOpen size={16} />}>
            Unzip
          </Menu.Item>
        )}
        {entry.kind !== "other" && (
          <Menu.Item component="a" href={contentUrl(place)} download leftSection={<Download size={16} />}>
            {isFile ? "Download" : "Download as zip"}
          </Menu.Item>
        )}
        <Menu.Item onClick={() => onAction("move", entry)} leftSection={<Pencil size={16} />}>
          Rename or move
        </Menu.Item>
        <Menu.Item onClick={() => onAction("delete", entry)} color="red" leftSection={<Trash2 size={16} />}>
          Delete
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}

function EntryName({ entry, place, onAction }: RowProps) {
  const Icon = iconOf(entry);
  const look = { className: classes.name, "data-kind": entry.kind };
  const content = (
    <>
      <Icon size={18} />
      <span>
        {shown(entry.name)}
        {entry.link !== null && (
          <Text span c="dimmed" size="xs">
            {` → ${shown(entry.link)}${entry.kind === "other" ? " (cannot be opened here)" : ""}`}
          </Text>
        )}
      </span>
    </>
  );
  if (entry.kind === "other") return <div {...look}>{content}</div>;
  if (entry.kind === "file" && isArchive(entry.name)) {
    return (
      <UnstyledButton {...look} onClick={() => onAction("unzip", entry)}>
        {content}
      </UnstyledButton>
    );
  }
  return (
    <Link {...look} href={entry.kind === "folder" ? folderLink(place) : fileLink(place)}>
      {content}
    </Link>
  );
}

interface Props {
  folder: Place;
  entries: Entry[];
  order: Order;
  onOrder: (order: Order) => void;
  onAction: RowProps["onAction"];
}

export function EntryTable({ folder, entries, order, onOrder, onAction }: Props) {
  const heading = (sort: Order["sort"], words: string, className?: string) => {
    const isActive = order.sort === sort;
    const Arrow = order.descending ? ArrowDown : ArrowUp;
    const reorder = () => onOrder({ sort, descending: isActive ? !order.descending : sort !== "name" });
    return (
      <Table.Th
        className={className}
        aria-sort={isActive ? (order.descending ? "descending" : "ascending") : undefined}
      >
        <UnstyledButton className={classes.heading} onClick={reorder}>
          {words}
          {isActive && <Arrow size={12} />}
        </UnstyledButton>
      </Table.Th>
    );
  };
  return (
    <Table highlightOnHover layout="fixed" verticalSpacing={4} className={classes.entries}>
      <Table.Thead>
        <Table.Tr>
          {heading("name", "Name")}
          {heading("size", "Size", classes.size)}
          {heading("modified", "Modified", classes.modified)}
          <Table.Th className={classes.actions}>
            <VisuallyHidden>Actions</VisuallyHidden>
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {entries.map((entry) => {
          const row = { entry, place: within(folder, entry.name), onAction };
          return (
            <Table.Tr key={entry.name}>
              <Table.Td>
                <EntryName {...row} />
              </Table.Td>
              <Table.Td className={classes.size}>{entry.kind === "file" && formatBytes(entry.size)}</Table.Td>
              <Table.Td className={classes.modified}>{formatTime(entry.modified)}</Table.Td>
              <Table.Td className={classes.actions}>
                <EntryMenu {...row} />
              </Table.Td>
            </Table.Tr>
          );
        })}
      </Table.Tbody>
    </Table>
  );
}
