import { expect, test } from "@playwright/test";
import { LogTail, MOST_LINES } from "../src/pages/job/logTail";

function shown(...pieces: string[]): string {
  const tail = new LogTail();
  for (const piece of pieces) tail.add(piece);
  return tail.text;
}

test("a log reads the same wherever the network cuts it", () => {
  const log = "one\r\n\x1b[1;31mtwo\x1b[0m\n\x1b]0;title\x07 10%\r 50%\r100%\r\r\n\tlast\r";
  for (let cut = 0; cut <= log.length; cut++) {
    expect(shown(log.slice(0, cut), log.slice(cut))).toBe("one\ntwo\n100%\n\tlast");
  }
});

test("a log keeps only its last lines, and the start of a long one", () => {
  const numbers = Array.from({ length: 3 * MOST_LINES }, (_, number) => `${number}\n`);
  expect(shown(numbers.join(""))).toBe(numbers.slice(-MOST_LINES).join(""));
  expect(shown("x".repeat(9000), "y".repeat(9000), "\nnext")).toBe(`${"x".repeat(4000)}…\nnext`);
  expect(shown(`${"x".repeat(9000)}\r`, "redrawn")).toBe("redrawn");
});
