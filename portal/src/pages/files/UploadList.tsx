import { ActionIcon, Button, Group, Progress, Stack, Text } from "@mantine/core";
import { Check, Pause, Play, X } from "lucide-react";
import { ApiError } from "../../api/client";
import { Section } from "../../components/Section";
import { asSentence, formatBytes, formatCount, formatNumber } from "../../format";
import { shown } from "./places";
import { dropUploads, isUnderWay, pauseUpload, resumeUploads, useUploads, type Upload } from "./uploads";

const MOST_SHOWN = 5;
const URGENCY: Upload["state"][] = ["failed", "exists", "reconnecting", "sending", "paused", "waiting", "done"];

function statusOf({ state, sent, file, error }: Upload): string {
  const amount = `${formatBytes(sent)} of ${formatBytes(file.size)}`;
  const remedy = error instanceof ApiError ? error.remedy : "";
  return {
    waiting: "Waiting",
    sending: amount,
    reconnecting: `Reconnecting at ${amount}`,
    paused: `Paused at ${amount}`,
    exists: "A file of this name is already there.",
    failed: `${asSentence(error?.message ?? "")} ${asSentence(remedy)}`,
    done: `Uploaded ${formatBytes(file.size)}`,
  }[state];
}

function UploadRow({ upload }: { upload: Upload }) {
  const { state, sent, file } = upload;
  const name = shown(upload.name);
  const button = (verb: string, Icon: typeof X, onClick: () => void) => (
    <ActionIcon variant="subtle" color="gray" aria-label={`${verb} the upload of ${name}`} onClick={onClick}>
      <Icon size={16} />
    </ActionIcon>
  );
  return (
    <Group gap="xs" wrap="nowrap">
      <Stack gap={4} flex={1} miw={0}>
        <Group justify="space-between" gap="0 1rem">
          <Text size="sm" truncate>
            {name}
          </Text>
          <Text
            size="xs"
            c={state === "failed" ? "var(--mantine-color-error)" : "dimmed"}
            className="failure"
            maw="100%"
          >
            {statusOf(upload)}
          </Text>
        </Group>
        {sent > 0 && state !== "done" && (
          <Progress size="sm" value={(100 * sent) / file.size} aria-label={`Upload of ${name}`} />
        )}
      </Stack>
      {state === "exists" && (
        <Button size="compact-sm" variant="default" onClick={() => resumeUploads([upload], { replace: true })}>
          Replace
        </Button>
      )}
      {isUnderWay(upload) && button("Pause", Pause, () => pauseUpload(upload))}
      {(state === "paused" || state === "failed") && button("Resume", Play, () => resumeUploads([upload]))}
      {state === "done" ? (
        <Check size={16} color="var(--mantine-color-teal-light-color)" />
      ) : (
        button("Cancel", X, () => dropUploads([upload]))
      )}
    </Group>
  );
}

export function UploadList() {
  const uploads = useUploads();
  if (uploads.length === 0) return null;
  const inState = (wanted: Upload["state"]) => uploads.filter(({ state }) => state === wanted);
  const [done, taken, failed] = [inState("done"), inState("exists"), inState("failed")];
  const button = (words: string, onClick: () => void) => (
    <Button size="compact-sm" variant="default" onClick={onClick}>
      {words}
    </Button>
  );
  const actions = (
    <>
      <Text size="sm" c="dimmed" role="status">
        {formatNumber(done.length)} of {formatCount(uploads.length, "file")} uploaded
      </Text>
      {taken.length > 1 && button("Replace all", () => resumeUploads(taken, { replace: true }))}
      {taken.length > 1 && button("Skip those", () => dropUploads(taken))}
      {failed.length > 1 && button("Try again", () => resumeUploads(failed))}
      {button(done.length === uploads.length ? "Clear" : "Cancel the rest", () => dropUploads(uploads))}
    </>
  );
  return (
    <Section title="Uploads" actions={actions}>
      <Stack gap="xs">
        {(uploads.length > MOST_SHOWN ? URGENCY.flatMap(inState).slice(0, MOST_SHOWN) : uploads).map((upload) => (
          <UploadRow key={upload.id} upload={upload} />
        ))}
      </Stack>
    </Section>
  );
}
