import { FolderLock } from "lucide-react";
import { lazy, useState } from "react";
import { Page } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { useRoots } from "./Crumbs";
import { FolderView } from "./FolderView";
import { JobChooser } from "./JobChooser";
import { useAddress } from "./places";

const FileView = lazy(() => import("./FileView")); // It brings the editor.

/** /files?path=FOLDER or /files?file=FILE, either with &job=ID. */
export default function FilesPage() {
  const { path: asked, file, job } = useAddress();
  const roots = useRoots(job);
  const [notes, setNotes] = useState<string[]>([]);
  if (file) return <FileView key={`${job ?? ""} ${file}`} place={{ path: file, job }} />;

  const path = asked ?? roots.data?.roots[0];
  if (path) return <FolderView key={`${job ?? ""} ${path}`} place={{ path, job }} notes={notes} onNotes={setNotes} />;
  return (
    <Page title="Files" actions={<JobChooser job={job} />}>
      <Loaded query={roots}>
        {() => (
          <Empty icon={FolderLock} title="No folders are open to the portal">
            None of the folders that this site allows exists here. An admin names them in the configuration.
          </Empty>
        )}
      </Loaded>
    </Page>
  );
}
