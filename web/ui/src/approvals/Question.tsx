import { MessageCircleQuestion } from "lucide-react";
import { AnswerButton, Button } from "../components/buttons";
import { Form, TextField } from "../components/forms";
import { SchemaInput } from "../components/SchemaFields";
import { useKeptState } from "../components/useKeptState";
import { escapeInvisible } from "../lib/format";
import { formValue } from "../lib/json-schema";
import { decidersOf, RequestCard, type RequestProps, sendAnswer } from "./RequestCard";

/** The card that shows a question, with a form made from its schema. */
export function Question({ sessionId, call, mayApprove, children }: RequestProps) {
  const { text = "", schema = {} } = call.question ?? {};
  // A workflow that refuses an answer asks again, under another step.
  const question = `${call.task_id} ${call.step?.replace(/:again\d+$/, "") ?? call.call_id}`;
  const [value, setValue] = useKeptState<unknown>(question, undefined);
  const [reason, setReason] = useKeptState<string | undefined>(`${sessionId} ${call.seq} reason`, undefined);
  const answer = (result: unknown) => sendAnswer(sessionId, call.call_id, { result });
  const decline = (
    <Button tone="quiet" onClick={() => setReason("")}>
      Decline…
    </Button>
  );
  return (
    <RequestCard call={call} label="Question" icon={<MessageCircleQuestion className="warning" />} title="Question">
      {children}
      <p className="question-text">{escapeInvisible(text)}</p>
      {mayApprove && call.approvers.length > 0 && <p className="hint">For {decidersOf(call)} to answer.</p>}
      {!mayApprove ? (
        <p className="hint">Waiting for {decidersOf(call)} to answer.</p>
      ) : reason !== undefined ? (
        <Form
          key="decline"
          submit="Decline"
          isDangerous
          action={() => sendAnswer(sessionId, call.call_id, { approve: false, reason })}
          onCancel={() => setReason(undefined)}
        >
          <TextField label="Reason" hint="Whoever asked is told this." value={reason} onChange={setReason} autoFocus />
        </Form>
      ) : schema.type === "boolean" ? (
        <div className="row buttons">
          <AnswerButton onClick={() => answer(true)}>Yes</AnswerButton>
          <AnswerButton onClick={() => answer(false)}>No</AnswerButton>
          {decline}
        </div>
      ) : (
        <Form submit="Answer" action={async () => answer(formValue(schema, value))} beside={decline}>
          <SchemaInput label="Your answer" schema={schema} value={value} onChange={setValue} />
        </Form>
      )}
    </RequestCard>
  );
}
