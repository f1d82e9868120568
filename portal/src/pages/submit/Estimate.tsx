import { Button, Stack, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { call } from "../../api/client";
import type { Explanation, Reply } from "../../api/types";
import { Copyable } from "../../components/Copyable";
import { Explained, type Suggestion } from "../../components/jobs/Explained";
import { Loaded } from "../../components/states";
import { Warnings } from "../../components/Warnings";
import { formatTime } from "../../format";
import { submissionOf, type DraftProps } from "./draft";

const TYPING_PAUSE_MS = 500;
const ESTIMATE_GAP_MS = 20_000;

function startOf({ estimate, time }: Explanation): string {
  if (estimate === null) return "Not known";
  return Date.parse(estimate.start) <= Date.parse(time) ? "Now" : formatTime(estimate.start);
}

export function Estimate({ draft, change }: DraftProps) {
  const [submission] = useDebouncedValue(JSON.stringify(submissionOf(draft)), TYPING_PAUSE_MS);
  const query = useQuery({
    queryKey: ["/estimates", submission],
    queryFn: ({ signal }) => call<Reply<"estimateJob">>("POST", "/estimates", { json: JSON.parse(submission), signal }),
    placeholderData: keepPreviousData,
    refetchInterval: ESTIMATE_GAP_MS,
    gcTime: 0,
  });
  const wayTo = ({ options, command, change: words }: Suggestion) => {
    const [, name, value] = /^--([\w-]+)=(\S+)$/.exec(options ?? "") ?? [];
    if (!name || !value) return command && <Copyable label="the command" text={command} />;
    return (
      <Button
        variant="light"
        size="compact-sm"
        aria-label={`Apply ${words}`}
        onClick={() => change({ options: { ...draft.options, [name]: value } })}
      >
        Apply
      </Button>
    );
  };
  return (
    <Loaded query={query}>
      {({ job, warnings }) => (
        <Stack gap="xs">
          <Text fz={26} fw={600} lh={1.1} role="status">
            {startOf(job)}
          </Text>
          <Explained explanation={job} wayTo={wayTo} />
          <Warnings warnings={warnings} />
        </Stack>
      )}
    </Loaded>
  );
}
