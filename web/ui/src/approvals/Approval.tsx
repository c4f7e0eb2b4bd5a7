import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { Hand, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { api, hasStatus } from "../api/client";
import { Button } from "../components/buttons";
import { Checkbox, type Controlled, Form, TextArea, TextField } from "../components/forms";
import { JsonField } from "../components/JsonField";
import { onDemand } from "../components/onDemand";
import { ErrorNotice, Notice } from "../components/status";
import { Arguments, Diff } from "../components/text";
import { useKeptState } from "../components/useKeptState";
import { escapeInvisible, json } from "../lib/format";
import { hasRoundedNumber, type Values } from "../lib/json-schema";
import { decidersOf, RequestCard, type RequestProps, sendAnswer } from "./RequestCard";

const CutOffChoices = onDemand(async () => (await import("./CutOffChoices")).CutOffChoices);

/** The card that shows a waiting tool call and its preview, and lets a person approve, edit or deny it. */
export function Approval({ sessionId, call, mayApprove, children }: RequestProps) {
  const request = `${sessionId} ${call.seq}`;
  const [mode, setMode] = useKeptState<"edit" | "deny" | undefined>(`${request} mode`, undefined);
  const [values, setValues] = useKeptState(`${request} arguments`, call.arguments);
  const [reason, setReason] = useKeptState(`${request} reason`, "");
  const [always, setAlways] = useState(false);
  const path = { session_id: sessionId, call_id: call.call_id };
  // It is read again only when the server says that it has changed, so that it doesn't change under its reader.
  const preview = useQuery({
    queryKey: ["preview", sessionId, call.call_id, call.seq],
    queryFn: async () => (await api.previewCall(path)).text,
    enabled: mayApprove,
    staleTime: Infinity,
    gcTime: 0,
  });
  const [edit, setEdit] = useState<{ values: Values; preview: string }>();
  const editedPreview = edit?.values === values ? edit.preview : undefined;
  const back = () => setMode(undefined);

  /** Sends the decision. If the call would no longer do what was shown, `showNew` puts the new preview on screen. */
  async function answer(body: Schemas["CallAnswer"], showNew?: () => Promise<unknown>) {
    try {
      await sendAnswer(sessionId, call.call_id, body);
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      await showNew?.();
      throw new Error("What this call would do has changed since it was shown. Read it again before you approve.");
    }
  }
  async function approve() {
    if (preview.isPending) throw new Error("What this call would do is still being worked out. Try again in a moment.");
    const showNew = () => preview.refetch({ throwOnError: true });
    if (preview.data === undefined && (await showNew()).data) throw new Error("Read what this call would do first.");
    await answer({ approve: true, always, preview: preview.data ?? null }, showNew);
  }
  async function previewEdited() {
    const { text } = await api.previewEditedCall({ ...path, body: { arguments: values } });
    setEdit(text ? { values, preview: text } : undefined);
    return text;
  }
  async function approveEdited() {
    if (hasRoundedNumber(values))
      throw new Error("A number here is too long for a browser to keep exact. Deny the call, and say what to change.");
    if (editedPreview === undefined && (await previewEdited())) return;
    await answer({ approve: true, arguments: values, preview: editedPreview ?? null }, previewEdited);
  }

  return (
    <RequestCard
      call={call}
      label={`${call.question ? "Check" : "Approval"} of ${call.name}`}
      icon={call.doubt ? <TriangleAlert className="warning" /> : <Hand className="warning" />}
      title={
        call.question ? (
          <>
            Has <code>{call.name}</code> already happened?
          </>
        ) : (
          <>
            Run <code>{call.name}</code>?
          </>
        )
      }
    >
      {children}
      {call.doubt && (
        <Notice tone="warning">
          <strong>{call.question ? "The workflow waits until you have checked." : "This may repeat an action."}</strong>{" "}
          {escapeInvisible(call.doubt)}
        </Notice>
      )}
      {call.preview_changed && (
        <Notice tone="warning">This was approved before, but what it would do has changed since.</Notice>
      )}
      {mode !== "edit" && preview.data && <Diff label="What it would do" text={preview.data} />}
      {mode !== "edit" && <Arguments values={call.arguments} />}
      {hasRoundedNumber(call.arguments) && (
        <Notice tone="warning">A very long number is shown rounded. The call itself has the exact one.</Notice>
      )}
      {preview.error && !hasStatus(preview.error, 404, 409) && (
        <ErrorNotice error={preview.error} retry={preview.refetch} />
      )}
      {!mayApprove ? (
        <p className="hint">Waiting for {decidersOf(call)} to decide.</p>
      ) : call.question ? (
        <CutOffChoices sessionId={sessionId} call={call} approve={approve} />
      ) : mode === "deny" ? (
        <Form key={mode} submit="Deny" isDangerous action={() => answer({ approve: false, reason })} onCancel={back}>
          <TextField label="Reason" hint="The agent is told this." value={reason} onChange={setReason} autoFocus />
        </Form>
      ) : mode === "edit" ? (
        <Form
          key={mode}
          submit={preview.data && editedPreview === undefined ? "Preview changes" : "Approve with changes"}
          action={approveEdited}
          onCancel={back}
        >
          <ArgumentFields original={call.arguments} value={values} onChange={setValues} />
          {editedPreview && <Diff label="What it would do" text={editedPreview} />}
        </Form>
      ) : (
        <Form
          className="always"
          submit="Approve"
          action={approve}
          beside={
            <>
              <Button onClick={() => setMode("edit")}>Edit</Button>
              <Button onClick={() => setMode("deny")}>Deny…</Button>
            </>
          }
        >
          {!call.doubt && (
            <Checkbox
              label={`Allow this ${call.always_covers} for the rest of the chat`}
              value={always}
              onChange={setAlways}
            />
          )}
        </Form>
      )}
    </RequestCard>
  );
}

function ArgumentFields({ original, value: values, onChange }: Controlled<Values> & { original: Values }) {
  const names = Object.keys(original);
  // Restored edits may have been made as JSON. The fields must never hide a part of what would be sent.
  const fitsFields =
    Object.keys(values).length === names.length &&
    names.every((name) => name in values && (typeof original[name] !== "string" || typeof values[name] === "string"));
  const [isRaw, setRaw] = useState(!names.length || !fitsFields);
  if (isRaw)
    return (
      <JsonField
        label="Arguments"
        rows={6}
        required
        autoFocus
        value={values}
        onChange={(value) => onChange((value ?? {}) as Values)}
      />
    );
  return (
    <>
      {names.map((name, position) => {
        const common = {
          label: escapeInvisible(name),
          autoFocus: position === 0,
          onChange: (value: unknown) => onChange({ ...values, [name]: value }),
        };
        const rows = Math.min(json(original[name]).split(/\n|\\n/).length, 12);
        const before = original[name];
        if (typeof before !== "string")
          return <JsonField key={name} {...common} required rows={rows} value={values[name]} />;
        const usesCrlf = before.includes("\r\n") && !/(?<!\r)\n/.test(before); // which a text area turns into LF
        const changeText = (typed: string) => common.onChange(usesCrlf ? typed.replaceAll("\n", "\r\n") : typed);
        return (
          <TextArea
            key={name}
            {...common}
            onChange={changeText}
            rows={rows}
            value={`${values[name] ?? ""}`.replaceAll("\r\n", "\n")}
          />
        );
      })}
      <Button tone="quiet" onClick={() => setRaw(true)}>
        Edit as JSON, to add or remove one
      </Button>
    </>
  );
}
