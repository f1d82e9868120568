import { ImageOff } from "lucide-react";
import { useState } from "react";
import { Empty } from "../../components/states";
import classes from "./files.module.css";
import { baseName, contentUrl, shown, type Place } from "./places";

/** Always an <img>: in one, an SVG runs no script and loads nothing. */
export function ImagePreview({ place }: { place: Place }) {
  const [hasFailed, setFailed] = useState(false);
  // A page keeps pictures by their address, whatever the server says, and a job may have drawn this one anew.
  const [fragment] = useState(() => Date.now());
  if (hasFailed) {
    return (
      <Empty icon={ImageOff} title="This picture cannot be shown">
        It is damaged, unfinished or gone, or you may not read it.
      </Empty>
    );
  }
  return (
    <div className={classes.picture}>
      <img src={`${contentUrl(place)}#${fragment}`} alt={shown(baseName(place.path))} onError={() => setFailed(true)} />
    </div>
  );
}
