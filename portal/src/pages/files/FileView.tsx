import { useQuery } from "@tanstack/react-query";
import { FileQuestion } from "lucide-react";
import { useState } from "react";
import { Empty, Loaded } from "../../components/states";
import { FileFrame } from "./FileFrame";
import { ImagePreview } from "./ImagePreview";
import { isImage } from "./kinds";
import { openText } from "./openText";
import type { Place } from "./places";
import { TextFile } from "./TextFile";
import { discardUnsaved, unsavedText } from "./useDraft";

/** One file: a picture, a table, or text to edit. HTML is only ever text here. */
export default function FileView({ place }: { place: Place }) {
  const isPixels = isImage(place.path) && !/\.svg$/i.test(place.path);
  const [discards, setDiscards] = useState(0);
  const query = useQuery({
    queryKey: ["text of a file", place, discards],
    queryFn: ({ signal }) => openText(place, signal),
    enabled: !isPixels,
    staleTime: Infinity, // Read once each time it is opened: the text must not change under the cursor.
    gcTime: 0,
  });
  const discard = () => {
    discardUnsaved(place);
    setDiscards(discards + 1);
  };
  // Edits must stay within reach even if the file has gone, or the job that saw it has ended.
  const opened = query.data ?? unsavedText(place);
  if (opened) return <TextFile place={place} opened={opened} onDiscard={discard} />;
  return (
    <FileFrame place={place}>
      {isPixels ? (
        <ImagePreview place={place} />
      ) : (
        <Loaded query={query}>
          {() => (
            <Empty icon={FileQuestion} title="No preview for this file">
              It is not text, or it is UTF-16 without a byte-order mark. Download it to open it on your computer.
            </Empty>
          )}
        </Loaded>
      )}
    </FileFrame>
  );
}
