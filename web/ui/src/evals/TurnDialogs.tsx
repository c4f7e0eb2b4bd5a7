/** The dialogs that open below an answer: its feedback's note, and "Add to evals". */

import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { Button } from "../components/buttons";
import { Dialog } from "../components/Dialog";
import { Checkbox, Form, LinesField, TextArea, TextField } from "../components/forms";
import { Loaded } from "../components/status";
import { showToast } from "../components/toasts";
import { useCloseDraft, useDraft } from "../components/useDraft";
import { type Case, caseOf } from "./comparison";

type Feedback = Schemas["Feedback"];
interface Props {
  turn: { session_id: string; task_id: string };
  onClose(): void;
}

async function add(turn: Props["turn"], body: Schemas["NewCase"]) {
  const saved = caseOf(await api.addCase({ ...turn, body }));
  showToast(`Added to the evals of ${saved.agent}. Run them on its page.`);
  await refresh("cases");
}

export function NoteDialog(props: Props & { feedback: Feedback; onRate(feedback: Feedback | null): Promise<void> }) {
  const { turn, feedback, onRate, onClose } = props;
  const initial = { note: feedback.note, isCase: false };
  const { values, field, close, notice } = useDraft(`rating of ${turn.session_id} ${turn.task_id}`, initial, onClose);
  const { note, isCase } = values;
  async function save() {
    await onRate({ ...feedback, note });
    if (isCase) await add(turn, {});
  }
  const remove = <Button onClick={() => onRate(null).then(close)}>Remove rating</Button>;
  return (
    <Dialog title={`Rated ${feedback.rating}`} onClose={close}>
      <Form submit="Save" action={save} onDone={close} beside={remove}>
        {notice}
        <TextArea
          label={feedback.rating === "bad" ? "What was wrong?" : "What was good?"}
          maxLength={4000}
          {...field("note")}
        />
        <Checkbox
          label="Add to evals"
          hint="Later versions of the agent can then be tested on this message."
          {...field("isCase")}
        />
      </Form>
    </Dialog>
  );
}

const caseDraft = ({ session_id, task_id }: Props["turn"]) => `case of ${session_id} ${task_id}`;

export function AddCaseDialog({ turn, onClose }: Props) {
  const draft = useQuery({ queryKey: ["case", turn], queryFn: () => api.draftCase(turn), gcTime: 0 });
  const close = useCloseDraft(caseDraft(turn), onClose);
  return (
    <Dialog title="Add to evals" onClose={close}>
      <Loaded query={draft}>{(saved) => <CaseForm turn={turn} draft={caseOf(saved)} onClose={close} />}</Loaded>
    </Dialog>
  );
}

function CaseForm({ turn, draft, onClose }: Props & { draft: Case }) {
  const { values, field, notice } = useDraft(caseDraft(turn), { name: draft.name, expect: draft.expect ?? {} });
  const { name, expect } = values;
  const change = (changes: Schemas["Expect"]) => field("expect").onChange({ ...expect, ...changes });
  const calls = (key: "calls" | "not_calls") => ({
    rows: 2,
    value: expect[key]?.map((call) => call.name) ?? [],
    onChange: (names: string[]) => change({ [key]: names.map((each) => ({ name: each })) }),
  });
  return (
    <Form submit="Add" action={() => add(turn, { name, expect })} onDone={onClose} onCancel={onClose}>
      {notice}
      <p className="hint">
        The case sends this message after the same history, and the tools answer as they did here. Whoever can read this
        chat has the case, until the chat is deleted.
      </p>
      <TextField label="Name" required maxLength={200} {...field("name")} />
      <TextArea
        label="What is true of a good answer"
        hint="A model judges this."
        value={expect.rubric?.[0] ?? ""}
        onChange={(text) => change({ rubric: text.trim() ? [text] : [] })}
      />
      <LinesField
        label="Texts that it must contain"
        hint="One on each line."
        rows={2}
        value={expect.contains ?? []}
        onChange={(contains) => change({ contains })}
      />
      <div className="columns">
        <LinesField label="Tools that it must call, in order" {...calls("calls")} />
        <LinesField label="Tools that it must not call" {...calls("not_calls")} />
      </div>
    </Form>
  );
}
