import { Upload } from "lucide-react";
import { useEffect, useState } from "react";
import { notifyFailure } from "../../components/notify";
import { droppedFrom } from "./chosen";
import classes from "./files.module.css";
import { baseName, shown, type Place } from "./places";
import { startUploads } from "./uploads";

/** Takes files dropped anywhere in the window: a near miss would make the browser leave the portal to show them. */
export function DropZone({ path, job }: Place) {
  const [isOver, setOver] = useState(false);

  useEffect(() => {
    const follow = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop")
        droppedFrom(event.dataTransfer).then((chosen) => startUploads({ path, job }, chosen), notifyFailure);
    };
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      window.addEventListener(type, follow, { signal: listening.signal });
    return () => listening.abort();
  }, [path, job]);

  if (!isOver) return null;
  return (
    <div className={classes.drop}>
      <Upload size={32} />
      Drop to upload into {shown(baseName(path) || path)}
    </div>
  );
}
