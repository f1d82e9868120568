import { useState } from "react";
import { useAction } from "../../api/queries";
import { saveText, type OpenText } from "./openText";
import type { Place } from "./places";

/** Edits outlive their editor, so that going to another page and back loses nothing. */
const unsaved = new Map<string, OpenText>();

window.addEventListener("beforeunload", (event) => {
  if (unsaved.size > 0) event.preventDefault();
});

const keyOf = ({ job, path }: Place) => JSON.stringify([job, path]);

export function unsavedText(place: Place): OpenText | undefined {
  return unsaved.get(keyOf(place));
}

export function discardUnsaved(place: Place): void {
  unsaved.delete(keyOf(place));
}

/** The text being edited, from `opened` until it is saved. */
export function useDraft(place: Place, opened: OpenText) {
  const key = keyOf(place);
  const [draft, setDraft] = useState(unsaved.get(key) ?? opened);
  const [edition, setEdition] = useState(0); // Changes when the editor has to start again from the draft.

  const edit = (change: Partial<OpenText>) => {
    const next = { ...(unsaved.get(key) ?? draft), ...change };
    unsaved.set(key, next);
    setDraft(next);
  };
  const rewrite = (change: Partial<OpenText>) => {
    edit(change);
    setEdition(edition + 1);
  };

  const save = useAction(
    async (overwrite: boolean) => {
      const sent = unsaved.get(key) ?? draft;
      const etag = await saveText(place, sent, overwrite);
      const hasTypedMeanwhile = (unsaved.get(key) ?? sent) !== sent;
      edit({ etag });
      if (!hasTypedMeanwhile) unsaved.delete(key);
    },
    { showsError: true },
  );

  return { draft, edition, isUnsaved: unsaved.has(key), edit, rewrite, save };
}
