import { EditorState } from "@codemirror/state";
import { highlightSpecialChars } from "@codemirror/view";
import { Alert, Badge, Button, Group, SegmentedControl, Text } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { Play, Save } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { ApiError } from "../../api/client";
import { Editor } from "../../components/Editor";
import { Failure } from "../../components/states";
import { formatBytes } from "../../format";
import { FileFrame } from "./FileFrame";
import classes from "./files.module.css";
import { ImagePreview } from "./ImagePreview";
import { isImage, isJobScript, isTable } from "./kinds";
import { languageOf } from "./languages";
import { MOST_TEXT_BYTES, type OpenText } from "./openText";
import { baseName, shown, submitLink, type Place } from "./places";
import { TablePreview } from "./TablePreview";
import { peculiarities, UNIX, withUnixLines } from "./text";
import { useDraft } from "./useDraft";

function Conflict({ onOverwrite, onDiscard }: { onOverwrite: () => void; onDiscard: () => void }) {
  return (
    <Alert color="yellow" title="Not saved: the file has changed since you opened it" className="failure">
      Someone or something else wrote or deleted it. Your edits are still here.
      <Group gap="xs" mt="xs">
        <Button size="xs" variant="default" onClick={onOverwrite}>
          Overwrite it with mine
        </Button>
        <Button size="xs" variant="default" onClick={onDiscard}>
          Discard my edits
        </Button>
      </Group>
    </Alert>
  );
}

export function TextFile({ place, opened, onDiscard }: { place: Place; opened: OpenText; onDiscard: () => void }) {
  const name = baseName(place.path);
  const [, navigate] = useLocation();
  const { draft, edition, isUnsaved, edit, rewrite, save } = useDraft(place, opened);
  const preview = isTable(name) ? "Table" : isImage(name) ? "Picture" : undefined;
  const [mode, setMode] = useState<string>(preview && !isUnsaved ? preview : "Text");

  const saveNow = () => isUnsaved && !save.isPending && save.mutate(false);
  useHotkeys([["mod+S", saveNow]], [], true);
  const toSubmit = () => navigate(submitLink(place));
  const submit = () => (isUnsaved ? save.mutate(false, { onSuccess: toSubmit }) : toSubmit());

  const actions = !draft.isCut && (mode === "Text" || isUnsaved) && (
    <>
      {!place.job && (isJobScript(name) || /^#SBATCH/m.test(draft.text)) && (
        <Button variant="default" leftSection={<Play size={16} />} onClick={submit}>
          {isUnsaved ? "Save and submit" : "Submit as a job"}
        </Button>
      )}
      <Button leftSection={<Save size={16} />} disabled={!isUnsaved} loading={save.isPending} onClick={saveNow}>
        Save
      </Button>
    </>
  );
  const notices =
    save.error instanceof ApiError && save.error.status === 412 ? (
      <Conflict onOverwrite={() => save.mutate(true)} onDiscard={onDiscard} />
    ) : (
      <Failure error={save.error} />
    );
  const tools = preview && <SegmentedControl size="xs" data={[preview, "Text"]} value={mode} onChange={setMode} />;
  const oddities = peculiarities(draft.format);

  return (
    <FileFrame place={place} actions={actions} notices={notices} tools={tools}>
      {mode === "Table" && <TablePreview text={draft.text} />}
      {mode === "Picture" && <ImagePreview place={place} />}
      {mode === "Text" && (
        <>
          <div className={classes.editor}>
            <Editor
              key={edition}
              label={`Text of ${shown(name)}`}
              initialText={draft.text}
              onChange={(text) => edit({ text })}
              extensions={[
                languageOf(name, draft.text),
                highlightSpecialChars(),
                EditorState.readOnly.of(draft.isCut),
                draft.format.lineEnd ? [] : EditorState.lineSeparator.of("\n"),
              ]}
            />
          </div>
          <div className={classes.foot}>
            <Group gap="xs">
              <Text size="sm" c="dimmed" role="status">
                {draft.isCut && `Only the first ${formatBytes(MOST_TEXT_BYTES)} are shown, and cannot be edited.`}
                {!draft.isCut && (isUnsaved ? "Unsaved changes" : save.isSuccess ? "Saved" : "No changes")}
              </Text>
              {isUnsaved && (
                <Button size="compact-xs" variant="default" onClick={onDiscard}>
                  Discard
                </Button>
              )}
            </Group>
            <Group gap="xs">
              {oddities.map((words) => (
                <Badge key={words} variant="light" color="yellow" tt="none">
                  {words}
                </Badge>
              ))}
              {oddities.length > 0 && !draft.isCut && (
                <Button
                  size="compact-xs"
                  variant="default"
                  onClick={() => rewrite({ text: withUnixLines(draft.text), format: UNIX })}
                >
                  Convert to Unix text
                </Button>
              )}
            </Group>
          </div>
        </>
      )}
    </FileFrame>
  );
}
