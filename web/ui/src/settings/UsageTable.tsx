import type { Schemas } from "@retinue/client";
import type { ReactNode } from "react";

export type Row = Schemas["Spending"];

export const sum = (rows: Row[], of: (row: Row) => number) => rows.reduce((total, row) => total + of(row), 0);
export const costOf = (row: Row) => row.usage.cost ?? 0;
export const isPriced = (row: Row) => row.usage.cost !== null;
export const unpricedOf = (row: Row) => row.unpriced_tokens;

interface Props {
  /** What the rows are grouped by. */
  heading: string;
  groups: [string, Row[]][];
  /** What stands before a group's name. */
  mark?: (position: number) => ReactNode;
}

/** A table of the exact tokens and cost of each group, and of them all. */
export function UsageTable({ heading, groups, mark }: Props) {
  const all = groups.flatMap(([, rows]) => rows);
  // One number of decimals for the column: as many as its figures need, up to a millionth of a dollar.
  const needed = groups.map(([, rows]) => sum(rows, costOf).toFixed(6).replace(/0+$/, "").split(".")[1]?.length ?? 0);
  const minimumFractionDigits = Math.max(2, ...needed);
  const money = new Intl.NumberFormat("en", { style: "currency", currency: "USD", minimumFractionDigits });
  const figures = (rows: Row[]) => (
    <>
      <td>{sum(rows, (row) => row.usage.input_tokens).toLocaleString("en")}</td>
      <td>{sum(rows, (row) => row.usage.output_tokens).toLocaleString("en")}</td>
      <td>
        {rows.some(isPriced) ? money.format(sum(rows, costOf)) : "No price"}
        {rows.some(isPriced) && rows.some(unpricedOf) && (
          <div className="hint">+ {sum(rows, unpricedOf).toLocaleString("en")} unpriced tokens</div>
        )}
      </td>
    </>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it on a phone
    <section className="figures-box" aria-label={`By ${heading.toLowerCase()}`} tabIndex={0}>
      <table className="figures">
        <thead>
          <tr>
            <th>{heading}</th>
            <th>Tokens in</th>
            <th>Tokens out</th>
            <th>Cost</th>
          </tr>
        </thead>
        <tbody>
          {groups.map(([name, rows], position) => (
            <tr key={name}>
              <td>
                {mark?.(position)} {name}
              </td>
              {figures(rows)}
            </tr>
          ))}
        </tbody>
        {groups.length > 1 && (
          <tfoot>
            <tr>
              <td>Total</td>
              {figures(all)}
            </tr>
          </tfoot>
        )}
      </table>
    </section>
  );
}
