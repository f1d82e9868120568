import { Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Explanation } from "../../api/types";
import { asSentence, formatTime } from "../../format";

export type Suggestion = Explanation["suggestions"][number];

interface Props {
  explanation: Explanation;
  /** The way to follow a suggestion. */
  wayTo: (suggestion: Suggestion) => ReactNode;
}

/** Why a job waits or has ended, and what would start it sooner. */
export function Explained({ explanation: { answer, details, suggestions, earlier_attempts }, wayTo }: Props) {
  return (
    <Stack gap={6} style={{ overflowWrap: "anywhere" }}>
      <Text size="sm" fw={500}>
        {answer}
      </Text>
      {[...details, ...earlier_attempts.flatMap((attempt) => attempt.answer ?? [])].map((detail, index) => (
        <Text key={index} size="sm" c="dimmed">
          {detail}
        </Text>
      ))}
      {suggestions.length > 0 && (
        <Text size="sm" fw={600} mt="xs">
          To start sooner
        </Text>
      )}
      {suggestions.map((suggestion) => (
        <div key={suggestion.change}>
          <Text size="sm" mb={4}>
            {asSentence(
              `${suggestion.change} would start it ${suggestion.starts_now ? "now" : `on ${formatTime(suggestion.start)}`}`,
            )}
          </Text>
          {wayTo(suggestion)}
        </div>
      ))}
    </Stack>
  );
}
