import { Code } from "@mantine/core";
import { asSentence } from "../format";

/** A cause or a remedy from the server, which puts commands between backticks. */
export function Sentence({ children }: { children: string }) {
  return asSentence(children)
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 === 0 ? part : <Code key={index}>{part}</Code>));
}
