import type { Schemas } from "@retinue/client";
import { useMutation, useQuery } from "@tanstack/react-query";
import { BellOff, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, errorMessage } from "../api/client";
import { refresh } from "../api/queries";
import { AddButton, Button, IconButton } from "../components/buttons";
import { Collapsible } from "../components/Collapsible";
import { Confirm, Dialog } from "../components/Dialog";
import { Checkbox, Form, Group, TextField, toggled } from "../components/forms";
import { POLL_MS } from "../components/LiveList";
import { Item, Section } from "../components/Page";
import { Badge, Empty, Loaded } from "../components/status";
import { useDraft } from "../components/useDraft";
import { withoutConfigKeys } from "../lib/config-keys";
import { fromNow, joined } from "../lib/format";

type Channel = Schemas["ChannelInfo"];
type NoticeEvent = Channel["events"][number];

const EVENTS: Record<NoticeEvent, string> = {
  approval: "A call waits for an approval",
  question: "A question waits",
  expiring: "One is about to expire",
  expired: "One has expired",
  unknown: "A call's outcome is unknown",
  failed: "A trigger's run has failed",
  finished: "A trigger's run has finished",
  paused: "Failures have paused a trigger",
};
const ALL_EVENTS = Object.keys(EVENTS) as NoticeEvent[];

/** The tab that lists, adds, tests and removes the channels that notices go to. */
export function Channels() {
  const channels = useQuery({ queryKey: ["channels"], queryFn: () => api.listChannels(), refetchInterval: POLL_MS });
  const [isAdding, setAdding] = useState(false);
  const [toRemove, setToRemove] = useState<Channel>();
  return (
    <Section
      title="Channels"
      about="Where you hear of what waits for you, and of how your triggers' runs end."
      action={<AddButton label="Add channel" onClick={() => setAdding(true)} />}
    >
      <Loaded query={channels}>
        {({ items }) =>
          items.length ? (
            <ul className="list wraps" aria-label="Channels">
              {items.map((channel) => (
                <ChannelItem key={channel.id} channel={channel} onRemove={() => setToRemove(channel)} />
              ))}
            </ul>
          ) : (
            <Empty icon={BellOff} title="No channels">
              Add your mail address, a Slack webhook or an ntfy topic, so that no approval waits unseen.
            </Empty>
          )
        }
      </Loaded>
      {isAdding && <NewChannel onClose={() => setAdding(false)} />}
      {toRemove && (
        <Confirm
          title={`Remove ${toRemove.name}?`}
          verb="Remove"
          action={() => api.deleteChannel({ channel_id: toRemove.id }).then(() => refresh("channels"))}
          onClose={() => setToRemove(undefined)}
        >
          It gets no more notices, not even those that wait to be sent. {onlyChannelFor(toRemove, channels.data?.items)}
        </Confirm>
      )}
    </Section>
  );
}

/** Says which events no other channel of the same user tells of. */
function onlyChannelFor(channel: Channel, all: Channel[] = []): string {
  const others = all.filter(({ id, user }) => id !== channel.id && user === channel.user);
  const untold = channel.events.filter((event) => !others.some(({ events }) => events.includes(event)));
  if (!untold.length) return "";
  return `No other channel of yours tells you when: ${untold.map((event) => EVENTS[event].toLowerCase()).join("; ")}.`;
}

function ChannelItem({ channel, onRemove }: { channel: Channel; onRemove(): void }) {
  const { id, name, address, user, events, details, unattended_only, last_sent_at, error } = channel;
  const test = useMutation({
    mutationFn: () => api.testChannel({ channel_id: id }),
    onSettled: () => refresh("channels"),
  });
  const result = test.error ? { ok: false, detail: errorMessage(test.error) } : test.data;
  return (
    <Item
      title={name}
      about={
        <>
          <p>
            {joined(
              name !== address && address,
              events.length < ALL_EVENTS.length ? events.join(", ") : "Every event",
              unattended_only && "unattended work only",
              details && "with details",
              last_sent_at && `last sent ${fromNow(last_sent_at)}`,
            )}
          </p>
          {error && error !== result?.detail && <p className="reason bad">Last error: {withoutConfigKeys(error)}</p>}
          <p role="status" className={result?.ok ? "good" : "reason bad"}>
            {result && (result.ok ? `Test: ${result.detail}` : `The test failed: ${withoutConfigKeys(result.detail)}`)}
          </p>
        </>
      }
    >
      {user === null && <Badge>Config</Badge>}
      <Button aria-label={`Test ${name}`} onClick={() => test.mutateAsync().catch(() => {})}>
        Test
      </Button>
      {user !== null && <IconButton icon={Trash2} label={`Remove ${name}`} onClick={onRemove} />}
    </Item>
  );
}

function NewChannel({ onClose }: { onClose(): void }) {
  const initial = {
    url: "",
    name: "",
    secret: "",
    events: ALL_EVENTS,
    details: false,
    unattended_only: false,
    group: true,
    isSlack: false,
  };
  const { values: fields, change, field, close, notice } = useDraft("new channel", initial, onClose);
  async function add() {
    const { secret, isSlack, ...rest } = fields;
    if (!rest.events.length) throw new Error("Choose at least one event.");
    await api.createChannel({ body: { ...rest, secret: secret || null, format: isSlack ? "slack" : null } });
    await refresh("channels");
  }
  return (
    <Dialog title="Add channel" onClose={close}>
      <Form submit="Add" action={add} onDone={close} onCancel={close}>
        {notice}
        <TextField
          label="Address"
          hint="Your mail address, ntfy://TOPIC, or the URL of a webhook: Slack's, Teams' or your own."
          required
          {...field("url")}
        />
        <TextField label="Name" placeholder="Optional" maxLength={100} {...field("name")} />
        <Group label="Tell me when">
          {ALL_EVENTS.map((event) => (
            <Checkbox
              key={event}
              label={EVENTS[event]}
              value={fields.events.includes(event)}
              onChange={(isIn) => change({ events: toggled(fields.events, event, isIn) })}
            />
          ))}
        </Group>
        <Collapsible summary="More" holdsFields>
          <Checkbox label="Leave out the chats that people start" {...field("unattended_only")} />
          <Checkbox label="Add details" hint="Arguments, questions, answers and errors." {...field("details")} />
          <Checkbox label="Group a storm" hint="Past five in a minute, the rest come as one." {...field("group")} />
          <Checkbox label="Use Slack's format" hint="For Mattermost and Rocket.Chat." {...field("isSlack")} />
          <TextField
            label="Secret"
            hint="It signs the JSON for a webhook of your own."
            type="password"
            {...field("secret")}
          />
        </Collapsible>
      </Form>
    </Dialog>
  );
}
