import { Table, VisuallyHidden, type MantineBreakpoint } from "@mantine/core";
import type { Key, ReactNode } from "react";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Left out on narrower screens. */
  from?: MantineBreakpoint;
  /** Figures and buttons keep to the right, and the heading over buttons is only spoken. */
  kind?: "figure" | "buttons";
  width?: number | string;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row) => Key;
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
}

// Plain cells and a class: a Mantine component for each of several hundred cells would make every update slow.
function cellClass<Row>({ from, kind }: Column<Row>): string {
  return `${from ? `mantine-visible-from-${from}` : ""} ${kind ?? ""}`;
}

export function DataTable<Row>({ label, columns, rows, rowKey, empty }: Props<Row>) {
  if (rows.length === 0) return empty;
  return (
    <div className="data-table" role="group" aria-label={label} tabIndex={0}>
      <Table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} className={cellClass(column)} style={{ width: column.width }}>
                {column.kind === "buttons" ? <VisuallyHidden>{column.title}</VisuallyHidden> : column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column) => (
                <td key={column.title} className={cellClass(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </Table>
    </div>
  );
}
