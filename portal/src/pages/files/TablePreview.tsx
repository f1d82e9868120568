import { NativeSelect, Text } from "@mantine/core";
import { useMemo, useState } from "react";
import { formatCount } from "../../format";
import classes from "./files.module.css";
import { MOST_COLUMNS, readTable, SEPARATORS } from "./table";

export function TablePreview({ text }: { text: string }) {
  const [chosen, setChosen] = useState<string>();
  const { rows, separator, hasMore, badQuoteRow } = useMemo(() => readTable(text, chosen), [text, chosen]);
  const width = Math.max(0, ...rows.map((row) => row.length));
  const columns = [...Array(Math.min(width, MOST_COLUMNS)).keys()];
  return (
    <>
      <div className={classes.sheet} tabIndex={0} role="region" aria-label="Table">
        <table>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                <th scope="row">{index + 1}</th>
                {columns.map((column) => (
                  <td key={column}>{row[column]}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <div className={classes.foot}>
        <Text size="sm" c="dimmed">
          {hasMore && "The first "}
          {formatCount(rows.length, "row")}, {width > MOST_COLUMNS && `the first ${MOST_COLUMNS} of `}
          {formatCount(width, "column")}
          {badQuoteRow !== undefined && `. Row ${badQuoteRow + 1} has a stray quotation mark.`}
        </Text>
        <NativeSelect
          size="xs"
          aria-label="Separator"
          data={Object.entries(SEPARATORS).map(([name, value]) => ({ label: `${name}-separated`, value }))}
          value={separator}
          onChange={({ target }) => setChosen(target.value)}
        />
      </div>
    </>
  );
}
