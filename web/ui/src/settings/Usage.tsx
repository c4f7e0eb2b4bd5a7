import { all } from "@retinue/client";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartColumn, Download } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client";
import { useMe } from "../api/queries";
import { Button } from "../components/buttons";
import { options, Select } from "../components/forms";
import { Section } from "../components/Page";
import { Empty, Loaded, Notice } from "../components/status";
import { download } from "../lib/download";
import { count, dollars, totalTokens } from "../lib/format";
import { BarChart } from "./BarChart";
import { costOf, isPriced, type Row, sum, UsageTable, unpricedOf } from "./UsageTable";

const COLOURS = 5;
const tokens = (row: Row) => totalTokens(row.usage);

/** The tab that shows tokens and cost by day: as a chart, as exact figures and as a CSV file. */
export function Usage() {
  const isAdmin = useMe().can("admin");
  const [period, setPeriod] = useState("30");
  const [measure, setMeasure] = useState("tokens");
  const [split, setSplit] = useState("model");
  const dayOf = (ago: number) => new Date(Date.now() - ago * 86_400_000).toISOString().slice(0, 10);
  const days = Array.from({ length: Number(period) }, (_, ago) => dayOf(ago)).reverse();
  const wanted = { user: isAdmin ? "*" : undefined, since: days[0] };
  const exportCsv = async () => download(`usage-${days[0]}-to-${days.at(-1)}.csv`, await api.exportUsage(wanted));
  const usage = useQuery({
    queryKey: ["usage", days[0]],
    queryFn: () => all((cursor) => api.readUsage({ ...wanted, cursor })),
    placeholderData: keepPreviousData,
  });
  const [amountOf, format] = measure === "cost" ? [costOf, dollars] : [tokens, count];
  return (
    <Section
      title={isAdmin ? "Everyone's usage" : "Your usage"}
      about="By UTC day."
      action={
        <Button icon={Download} onClick={exportCsv}>
          Download CSV
        </Button>
      }
    >
      <div className="columns filters">
        <Select label="Period" value={period} onChange={setPeriod}>
          {options(["7", "30", "90"], (length) => `${length} days`)}
        </Select>
        <Select label="Measure" value={measure} onChange={setMeasure}>
          <option value="tokens">Tokens</option>
          <option value="cost">Cost</option>
        </Select>
        {isAdmin && (
          <Select label="By" value={split} onChange={setSplit}>
            <option value="model">Model</option>
            <option value="user">User</option>
          </Select>
        )}
      </div>
      <Loaded query={usage}>
        {(rows) => {
          if (!rows.length)
            return (
              <Empty icon={ChartColumn} title="Nothing was used in this period">
                Send a message, or choose a longer one.
              </Empty>
            );
          const groups = [...Map.groupBy(rows, (row) => (split === "user" ? row.user : row.model))].sort(
            ([, a], [, b]) => sum(b, amountOf) - sum(a, amountOf),
          );
          const coloured = [
            ...groups.slice(0, COLOURS - 1).map(([, its]) => its),
            groups.slice(COLOURS - 1).flatMap(([, its]) => its),
          ];
          const series = coloured
            .map((its) => Map.groupBy(its, (row) => row.day))
            .map((byDay) => days.map((day) => sum(byDay.get(day) ?? [], amountOf)));
          const unpriced = [...new Set(rows.filter(unpricedOf).map((row) => row.model))];
          const rest = measure === "cost" && unpriced.length > 0 ? ", plus unpriced tokens" : "";
          const total = `${format(sum(rows, amountOf))} ${measure === "cost" ? "" : "tokens "}in ${period} days${rest}`;
          return (
            <>
              {unpriced.length > 0 && (
                <Notice>
                  The cost leaves out what was used without a price: {unpriced.join(", ")}.{" "}
                  {isAdmin && (
                    <>
                      A price counts from when it is set, under <Link href="/settings/providers">Providers</Link>.
                    </>
                  )}
                </Notice>
              )}
              <div className="card stack">
                <BarChart
                  label={measure === "cost" && !rows.some(isPriced) ? "No cost is known" : total}
                  days={days}
                  series={series}
                  format={format}
                />
                <UsageTable
                  heading={split === "user" ? "User" : "Model"}
                  groups={groups}
                  mark={(position) => <span className={`swatch series-${Math.min(position, COLOURS - 1)}`} />}
                />
              </div>
              <div className="card">
                <UsageTable heading="Day" groups={[...Map.groupBy(rows, (row) => row.day)].reverse()} />
              </div>
            </>
          );
        }}
      </Loaded>
    </Section>
  );
}
