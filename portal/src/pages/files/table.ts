import Papa from "papaparse";
import { withUnixLines } from "./text";

export const MOST_ROWS = 500;
export const MOST_COLUMNS = 100;
export const SEPARATORS = { Tab: "\t", Semicolon: ";", Comma: ",", Bar: "|" };

function parse(text: string, delimiter: string, preview: number) {
  return Papa.parse<string[]>(text, { delimiter, newline: "\n", preview });
}

/** The one that gives most rows a like number of cells. Papa's own guess is misled by a title above the header. */
function likeliestSeparator(text: string): string {
  const agreeing = (separator: string) => {
    const widths = parse(text, separator, 50).data.map((row) => row.length);
    return Math.max(0, ...widths.map((width) => (width > 1 ? widths.filter((other) => other === width).length : 0)));
  };
  return Object.values(SEPARATORS).reduce((best, next) => (agreeing(next) > agreeing(best) ? next : best));
}

/** The first rows. Cells stay text, so no number or date is reread. */
export function readTable(fileText: string, chosen?: string) {
  const [, stated, text = ""] = /^(?:sep=(.)\n)?(.*)$/s.exec(withUnixLines(fileText)) ?? []; // As Excel has it.
  const separator = chosen ?? stated ?? likeliestSeparator(text);
  const { data, errors } = parse(text.replace(/\n+$/, ""), separator, MOST_ROWS + 1);
  return {
    separator,
    rows: data.slice(0, MOST_ROWS),
    hasMore: data.length > MOST_ROWS,
    badQuoteRow: errors.find(({ type }) => type === "Quotes")?.row,
  };
}
