import type { EventOf } from "@retinue/client";
import { Clock, RadioTower } from "lucide-react";
import { type ReactNode, use, useState } from "react";
import { api } from "../../api/client";
import { useApprovals } from "../../api/queries";
import { WaitingCall } from "../../approvals/WaitingCall";
import { Button } from "../../components/buttons";
import { Form } from "../../components/forms";
import { SchemaInput } from "../../components/SchemaFields";
import { useKeptState } from "../../components/useKeptState";
import { dateTime, fromNow } from "../../lib/format";
import { formValue, type Schema } from "../../lib/json-schema";
import { restoreFocusOnRemoval } from "../../lib/keyboard";
import { useNow } from "../../lib/useNow";
import { ChatContext } from "./conversation";

type Props = { call: EventOf<"tool.waiting">; children?: ReactNode };

const PAGE = 10;
const ORDER = ["approval", "input", "signal", "timer"];

/** Shows what a run waits for. The call that the address names comes first, and then what needs a person. */
export function Waits({ calls }: { calls: EventOf<"tool.waiting">[] }) {
  const [most, setMost] = useState(PAGE);
  const { linkedCall } = use(ChatContext);
  const ordered = ORDER.flatMap((reason) => calls.filter((call) => call.reason === reason)).sort(
    (one, other) => Number(other.call_id === linkedCall) - Number(one.call_id === linkedCall),
  );
  return (
    <>
      {ordered.slice(0, most).map((call) => (
        <Wait key={call.call_id} call={call} />
      ))}
      {ordered.length > most && (
        <Button onClick={() => setMost(most + PAGE)}>Show more of {ordered.length} waiting steps</Button>
      )}
    </>
  );
}

/** Shows one call that waits for a person, a signal or a timer. */
export function Wait({ call, children }: Props) {
  if (call.reason === "timer") return <Timer call={call} />;
  return call.reason === "signal" ? <Signal call={call} /> : <Request call={call}>{children}</Request>;
}

function Request({ call, children }: Props) {
  const { id, isOwn, linkedCall } = use(ChatContext);
  const listed = useApprovals().data?.find((pending) => pending.call.call_id === call.call_id);
  const mayApprove = listed?.may_approve ?? (isOwn && !call.approvers.length);
  return (
    <div className={call.call_id === linkedCall ? "linked" : undefined}>
      <WaitingCall sessionId={id} call={call} mayApprove={mayApprove}>
        {children}
      </WaitingCall>
    </div>
  );
}

function Deadline({ call }: Props) {
  useNow(10_000);
  return `${dateTime(call.expires_at)} (${fromNow(call.expires_at)})`;
}

const Timer = ({ call }: Props) => (
  <p className="loading">
    <Clock /> Sleeping until <Deadline call={call} />
  </p>
);

function Signal({ call }: Props) {
  const { id, isOwn } = use(ChatContext);
  const [isSending, setSending] = useKeptState(`${id} ${call.seq} sending`, false);
  const [value, setValue] = useKeptState<unknown>(`${id} ${call.seq} signal`, undefined);
  const { signal, schema = {}, seconds } = call.arguments as { signal: string; schema?: Schema; seconds?: number };
  const send = async () => api.sendSignal({ session_id: id, name: signal, body: formValue(schema, value) });
  const close = () => setSending(false);
  return (
    <section ref={restoreFocusOnRemoval} tabIndex={-1} className="card signal stack" aria-label={`Signal ${signal}`}>
      <div className="row">
        <RadioTower />
        <strong className="grow">
          Waiting for the signal <code>{signal}</code>
        </strong>
        <span className="hint">
          {seconds === undefined ? (
            "No deadline"
          ) : (
            <>
              Until <Deadline call={call} />
            </>
          )}
        </span>
      </div>
      {isSending ? (
        <Form submit="Send the signal" action={send} onDone={close} onCancel={close}>
          <SchemaInput label="Its value" schema={schema} value={value} onChange={setValue} />
        </Form>
      ) : (
        isOwn && (
          <div ref={restoreFocusOnRemoval}>
            <Button onClick={() => setSending(true)}>Send it by hand…</Button>
          </div>
        )
      )}
    </section>
  );
}
