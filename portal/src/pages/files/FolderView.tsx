import { Alert, Badge, Button, Checkbox, Group, Paper, Text, TextInput } from "@mantine/core";
import { useDebouncedValue, useLocalStorage } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { FolderOpen, Search, SearchX } from "lucide-react";
import { useState } from "react";
import { call } from "../../api/client";
import { useAction, useApi } from "../../api/queries";
import { Confirm } from "../../components/Confirm";
import { Page } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { formatCount, formatNumber } from "../../format";
import { Crumbs } from "./Crumbs";
import { MoveDialog, UnzipDialog } from "./dialogs";
import { DropZone } from "./DropZone";
import { EntryTable, type EntryAction, type Order } from "./EntryTable";
import classes from "./files.module.css";
import { FolderActions } from "./FolderActions";
import { JobChooser } from "./JobChooser";
import { shown, within, type Entry, type Listing, type Place } from "./places";
import { Unfinished } from "./Unfinished";
import { UploadList } from "./UploadList";

const LOOK_AGAIN_MS = 5000; // Jobs write files, and no file system of a cluster tells of that.

function NothingHere({ search, writable }: { search: string; writable: boolean }) {
  if (search) return <Empty icon={SearchX} title={`No name here contains “${search}”`} />;
  return (
    <Empty icon={FolderOpen} title="Nothing here yet">
      {writable && "Drop files or folders anywhere on this page to upload them."}
    </Empty>
  );
}

interface PagerProps {
  listing: Listing;
  /** The cursors of the pages after the first, up to this one. */
  trail: string[];
  onTrail: (trail: string[]) => void;
}

function Pager({ listing: { total, next }, trail, onTrail }: PagerProps) {
  const button = (words: string, to: string[] | false) => (
    <Button size="compact-sm" variant="default" disabled={!to} onClick={() => to && onTrail(to)}>
      {words}
    </Button>
  );
  const hasPages = next !== null || trail.length > 0;
  return (
    <Group gap="xs">
      <Text size="sm" c="dimmed">
        {formatCount(total, "item")}
        {hasPages && `, page ${formatNumber(trail.length + 1)}`}
      </Text>
      {hasPages && button("Previous", trail.length > 0 && trail.slice(0, -1))}
      {hasPages && button("Next", next !== null && [...trail, next])}
    </Group>
  );
}

interface Props {
  place: Place;
  notes: string[];
  onNotes: (notes: string[]) => void;
}

export function FolderView({ place, notes, onNotes }: Props) {
  const [typed, setTyped] = useState("");
  const [search] = useDebouncedValue(typed, 150);
  const remembered = { getInitialValueInEffect: false };
  const [hidden, setHidden] = useLocalStorage({ key: "files-hidden", defaultValue: false, ...remembered });
  const [order, setOrder] = useLocalStorage<Order>({
    key: "files-order",
    defaultValue: { sort: "name", descending: false },
    ...remembered,
  });
  const view = JSON.stringify([search, hidden, order]);
  const [paging, setPaging] = useState({ view, trail: [] as string[] });
  const trail = paging.view === view ? paging.trail : [];
  const [pending, setPending] = useState<{ action: EntryAction; entry: Entry }>();

  const query = useApi<Listing>(
    "/files",
    { ...place, ...order, search, hidden, after: trail.at(-1) },
    { placeholderData: keepPreviousData, refetchInterval: LOOK_AGAIN_MS },
  );
  const folder = { ...place, path: query.data?.path ?? place.path };
  const writable = query.data?.writable ?? false;
  const remove = useAction((target: Place) => call("DELETE", "/files", { query: { ...target, recursive: true } }), {
    refreshes: ["/files"],
  });
  const dialog = { place: within(folder, pending?.entry.name ?? ""), onClose: () => setPending(undefined) };

  return (
    <Page
      title="Files"
      actions={
        <>
          <JobChooser job={place.job} />
          <FolderActions folder={folder} writable={writable} />
        </>
      }
    >
      {writable && <DropZone {...folder} />}
      <UploadList />
      <Unfinished folder={folder} parts={query.data?.unfinished ?? []} />
      {notes.length > 0 && (
        <Alert color="yellow" className="failure" withCloseButton closeButtonLabel="Close" onClose={() => onNotes([])}>
          {notes.join("\n")}
        </Alert>
      )}
      <Paper withBorder className="section">
        <div className={classes.bar}>
          <Crumbs place={folder} />
          {query.data && !writable && (
            <Badge variant="light" color="gray">
              Read only
            </Badge>
          )}
          <TextInput
            type="search"
            aria-label="Find in this folder"
            placeholder="Find in this folder"
            leftSection={<Search size={16} />}
            className={classes.search}
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
        </div>
        <Loaded query={query}>
          {(listing) => (
            <>
              {listing.total === 0 ? (
                <NothingHere search={search} writable={writable} />
              ) : (
                <EntryTable
                  folder={folder}
                  entries={listing.entries}
                  order={order}
                  onOrder={setOrder}
                  onAction={(action, entry) => setPending({ action, entry })}
                />
              )}
              <div className={classes.foot}>
                <Pager listing={listing} trail={trail} onTrail={(next) => setPaging({ view, trail: next })} />
                <Checkbox
                  size="xs"
                  radius="sm"
                  label="Show hidden files"
                  checked={hidden}
                  onChange={() => setHidden(!hidden)}
                />
              </div>
            </>
          )}
        </Loaded>
      </Paper>
      {pending?.action === "unzip" && <UnzipDialog {...dialog} onNotes={onNotes} />}
      {pending?.action === "move" && <MoveDialog {...dialog} />}
      {pending?.action === "delete" && (
        <Confirm
          opened
          title={`Delete ${shown(pending.entry.name)}?`}
          verb="Delete"
          onConfirm={() => remove.mutate(dialog.place)}
          onClose={dialog.onClose}
        >
          {pending.entry.link !== null
            ? "Only the link is deleted, not what it leads to."
            : `${pending.entry.kind === "folder" ? "Everything in it is deleted too. " : ""}This cannot be undone.`}
        </Confirm>
      )}
    </Page>
  );
}
