/** The lists of a trigger's runs and deliveries. */

import type { Schemas } from "@retinue/client";
import { api } from "../api/client";
import { refresh, useMe } from "../api/queries";
import { Button } from "../components/buttons";
import { LiveList, PAGE } from "../components/LiveList";
import { Item } from "../components/Page";
import { Empty } from "../components/status";
import { withoutConfigKeys } from "../lib/config-keys";
import { count, dateTime, dollars, duration, escapeInvisible, joined, plural, totalTokens } from "../lib/format";
import type { Settings } from "./settings";
import { isOpen, StatusBadge } from "./status";

type Props = { trigger: Schemas["TriggerInfo"] };

const CAUSES = { schedule: "On schedule", webhook: "By a delivery", manual: "By hand" };

export function Runs({ trigger }: Props) {
  const { id, may_change } = trigger;
  const chatOf = useChatLinks(trigger);
  async function stop(run_id: string) {
    await api.stopTriggerRun({ trigger_id: id, run_id });
    await refresh("triggers", "approvals");
  }
  return (
    <LiveList
      label="Runs"
      queryKey={["triggers", id, "runs"]}
      read={(cursor) => api.listTriggerRuns({ trigger_id: id, limit: PAGE, cursor })}
      empty={<Empty title="No runs yet">Each run shows here, with how it ended and what it cost.</Empty>}
    >
      {(run) => (
        <Item
          key={run.id}
          title={dateTime(run.time)}
          href={chatOf(run)}
          about={
            <>
              <p>{factsOf(run)}</p>
              {run.reason && (
                <p className={run.status === "failed" ? "reason bad" : "reason"}>{withoutConfigKeys(run.reason)}</p>
              )}
            </>
          }
        >
          <StatusBadge of={run.status} />
          {may_change && isOpen(run) && <Button onClick={() => stop(run.id)}>Stop</Button>}
        </Item>
      )}
    </LiveList>
  );
}

function factsOf({ cause, missed, usage, started_at, finished_at }: Schemas["TriggerRun"]): string {
  return joined(
    CAUSES[cause],
    missed > 0 && `also for ${plural(missed, "missed time")}`,
    started_at && finished_at && duration(Date.parse(finished_at) - Date.parse(started_at)),
    totalTokens(usage) > 0 && (usage.cost === null ? `${count(totalTokens(usage))} tokens` : dollars(usage.cost)),
  );
}

export function Deliveries({ trigger }: Props) {
  const { id } = trigger;
  const chatOf = useChatLinks(trigger);
  return (
    <LiveList
      label="Deliveries"
      queryKey={["triggers", id, "deliveries"]}
      read={(cursor) => api.listDeliveries({ trigger_id: id, limit: PAGE, cursor })}
      empty={<Empty title="No deliveries">Nothing has come to this address in the last 30 days.</Empty>}
    >
      {(delivery) => (
        <Item
          key={delivery.id}
          title={dateTime(delivery.time)}
          href={chatOf(delivery)}
          about={
            <>
              <p>
                {joined(
                  escapeInvisible(delivery.event),
                  delivery.repeats > 0 && `came ${plural(delivery.repeats, "more time")}`,
                )}
              </p>
              {delivery.reason && <p className="reason">{delivery.reason}</p>}
            </>
          }
        >
          <StatusBadge of={delivery.status} />
        </Item>
      )}
    </LiveList>
  );
}

/** Returns what links a run to its chat. An admin sees every trigger, but reads only the runs of those that name them. */
function useChatLinks({ owner, user, settings }: Props["trigger"]) {
  const { name } = useMe().user;
  const readers = [owner, user, ...((settings as Settings).shared_with ?? [])];
  const mayRead = readers.some((reader) => reader === "*" || reader.toLowerCase() === name);
  return ({ session_id }: { session_id: string | null }) => (mayRead && session_id ? `/chat/${session_id}` : undefined);
}
