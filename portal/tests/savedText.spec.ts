import { expect, test } from "@playwright/test";
import { readTable } from "../src/pages/files/table";
import { decodeText, encodeText } from "../src/pages/files/text";

const TEXT = "größe\n\n😀 x\n";
const windows = TEXT.replaceAll("\n", "\r\n");

test("text reads alike however it was saved, and is saved as it was", () => {
  for (const bytes of [
    Buffer.from(TEXT),
    Buffer.from(windows),
    Buffer.from(TEXT.replaceAll("\n", "\r")),
    Buffer.from(`\ufeff${windows}`),
    Buffer.from(`\ufeff${windows}`, "utf16le"),
    Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16(),
  ]) {
    const read = decodeText(bytes);
    expect(read?.text).toBe(TEXT);
    expect(read && Buffer.from(encodeText(read.text, read.format))).toEqual(bytes);
  }
});

test("mixed line ends and bytes that are not UTF-8 survive", () => {
  const bytes = Buffer.from("caf\xe9\r\n10%\r20%\n", "latin1");
  const read = decodeText(bytes);
  expect(read?.text).toBe("café\r\n10%\r20%\n");
  expect(read && Buffer.from(encodeText(read.text, read.format))).toEqual(bytes);
  expect(() => read && encodeText("漢", read.format)).toThrow("Windows-1252 has no “漢”");
});

test("a cut inside a character is not another encoding, and zero bytes are not text", () => {
  expect(decodeText(Buffer.from("aöö").subarray(0, 4), true)?.text).toBe("aö");
  expect(decodeText(Buffer.from("\x7fELF\0\0"))).toBeUndefined();
});

test("a table's separator is found as spreadsheets write them", () => {
  const rows = [
    ["name", "loss"],
    ["a", "0,5"],
    ["b", "1,5"],
  ];
  for (const text of [
    'name,loss\na,"0,5"\nb,"1,5"\n',
    "name;loss\r\na;0,5\r\nb;1,5\r\n",
    "name\tloss\na\t0,5\nb\t1,5",
    "sep=:\nname:loss\na:0,5\nb:1,5\n",
  ]) {
    expect(readTable(text).rows).toEqual(rows);
  }
  expect(readTable("Results, final\n\nname;loss\na;1\nb;2\n").separator).toBe(";");
  expect(readTable('a,b\n"open,c\nd,e\n').badQuoteRow).toBe(1);
});
