import { Button, Menu } from "@mantine/core";
import { ChevronDown, Download, FilePlus, FolderPlus, FolderUp, Upload } from "lucide-react";
import { useRef, useState, type ChangeEvent } from "react";
import { chosenFrom } from "./chosen";
import { NewFileDialog, NewFolderDialog } from "./dialogs";
import { contentUrl, type Place } from "./places";
import { startUploads } from "./uploads";

export function FolderActions({ folder, writable }: { folder: Place; writable: boolean }) {
  const [making, setMaking] = useState<"file" | "folder">();
  const filePicker = useRef<HTMLInputElement>(null);
  const folderPicker = useRef<HTMLInputElement>(null);
  const upload = ({ target }: ChangeEvent<HTMLInputElement>) => {
    startUploads(folder, chosenFrom([...(target.files ?? [])]));
    target.value = ""; // Or choosing the same file again would be no change.
  };
  const item = (words: string, Icon: typeof Upload, onClick: () => void) => (
    <Menu.Item leftSection={<Icon size={16} />} disabled={!writable} onClick={onClick}>
      {words}
    </Menu.Item>
  );
  return (
    <>
      <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
        <Menu.Target>
          <Button variant="default" rightSection={<ChevronDown size={16} />}>
            More
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {item("New file", FilePlus, () => setMaking("file"))}
          {item("New folder", FolderPlus, () => setMaking("folder"))}
          {item("Upload a folder", FolderUp, () => folderPicker.current?.click())}
          <Menu.Item component="a" href={contentUrl(folder)} download leftSection={<Download size={16} />}>
            Download this folder
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      <Button leftSection={<Upload size={16} />} disabled={!writable} onClick={() => filePicker.current?.click()}>
        Upload
      </Button>
      <input ref={filePicker} type="file" aria-label="Files to upload" multiple hidden onChange={upload} />
      <input ref={folderPicker} type="file" hidden onChange={upload} {...{ webkitdirectory: "" }} />
      {making === "file" && <NewFileDialog place={folder} onClose={() => setMaking(undefined)} />}
      {making === "folder" && <NewFolderDialog place={folder} onClose={() => setMaking(undefined)} />}
    </>
  );
}
