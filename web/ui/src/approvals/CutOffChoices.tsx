import type { EventOf } from "@retinue/client";
import { Button } from "../components/buttons";
import { Form } from "../components/forms";
import { SchemaInput } from "../components/SchemaFields";
import { useKeptState } from "../components/useKeptState";
import { formValue } from "../lib/json-schema";
import { restoreFocusOnRemoval } from "../lib/keyboard";
import { sendAnswer } from "./RequestCard";

interface Props {
  sessionId: string;
  call: EventOf<"tool.waiting">;
  approve(): Promise<void>;
}

/** The three ways to settle a workflow's step that may have happened. Each says what follows before it is taken. */
export function CutOffChoices({ sessionId, call, approve }: Props) {
  const request = `${sessionId} ${call.seq}`;
  const [choice, choose] = useKeptState<"happened" | "again" | "fail" | undefined>(`${request} choice`, undefined);
  const [result, setResult] = useKeptState<unknown>(`${request} result`, undefined);
  const schema = call.question?.schema ?? {};
  const back = () => choose(undefined);
  switch (choice) {
    case "happened": {
      const confirm = async () => sendAnswer(sessionId, call.call_id, { result: formValue(schema, result) });
      return (
        <Form submit="Go on with this result" action={confirm} onCancel={back}>
          <p>The step is not run again. The workflow takes what you give here as its result.</p>
          <SchemaInput label="Its result" schema={schema} value={result} onChange={setResult} />
        </Form>
      );
    }
    case "again":
      return (
        <Form submit="Run it again" action={approve} onCancel={back}>
          <p>If it did take effect before, it will have happened twice.</p>
        </Form>
      );
    case "fail": {
      const fail = () => sendAnswer(sessionId, call.call_id, { approve: false });
      return (
        <Form submit="Fail the step" isDangerous action={fail} onCancel={back}>
          <p>The step is not run again. The workflow gets an error, and fails unless its code handles that.</p>
        </Form>
      );
    }
    default:
      return (
        <div ref={restoreFocusOnRemoval} className="row buttons">
          <Button onClick={() => choose("happened")}>It happened…</Button>
          <Button onClick={() => choose("again")}>Run it again…</Button>
          <Button onClick={() => choose("fail")}>Fail it…</Button>
        </div>
      );
  }
}
