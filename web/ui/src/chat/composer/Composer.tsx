import { newKey, type Schemas } from "@retinue/client";
import { useMutation } from "@tanstack/react-query";
import { ArrowUp, FolderGit2, Paperclip, Square, X } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useLayoutEffect, useRef, useState } from "react";
import { api, errorMessage } from "../../api/client";
import { useConnectors, useMe } from "../../api/queries";
import { IconButton } from "../../components/buttons";
import { ErrorNotice, Spinner } from "../../components/status";
import { bytes } from "../../lib/format";
import { hasOnlyTouch, isComposing, isSendKey } from "../../lib/keyboard";
import { useStoredState } from "../../lib/storage";
import { useDroppedFiles } from "../../lib/useDroppedFiles";
import { FileButton } from "../Attachments";
import { Dictate } from "./Dictate";
import { useSkillCompletion } from "./useSkillCompletion";

const RepositoryPicker = lazy(() => import("./RepositoryPicker"));
const MAX_FILE_BYTES = 20 * 2 ** 20;

type Upload = Pick<Schemas["FileInfo"], "id" | "name" | "size">;
interface Draft {
  text: string;
  files: Upload[];
  /** The idempotency key. It changes only with the draft, so resending, even after a reload, can't double it. */
  key: string;
}
const EMPTY: Draft = { text: "", files: [], key: "" };

interface Props {
  draftId: string;
  skills: string[] | null | undefined;
  /** What the empty box says in place of its usual words. */
  placeholder?: string | undefined;
  onSend(content: Schemas["NewMessage"]["content"], key: string): Promise<unknown>;
  /** Stops the session's tasks. It is given only while one is unfinished. */
  onStop?: (() => Promise<unknown>) | undefined;
  children?: ReactNode;
}

/** The box for writing a message and attaching files. Its draft survives a reload. */
export function Composer({ draftId, skills, placeholder, onSend, onStop, children }: Props) {
  const [stored, update] = useStoredState<Draft>(`private ${useMe().user.name} draft ${draftId}`);
  const draft = stored ?? EMPTY;
  const [uploading, setUploading] = useState(0);
  const [problem, setProblem] = useState<unknown>();
  const [isPicking, setPicking] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const hasConnectors = Boolean(useConnectors().data?.length);

  function edit(change: (now: Draft) => Partial<Draft>) {
    update((now = EMPTY) => {
      const next = { ...now, ...change(now), key: newKey() };
      return next.text || next.files.length ? next : undefined;
    });
  }
  const setText = (text: string) => edit(() => ({ text }));
  const attach = (files: Upload[]) => edit((now) => ({ files: [...now.files, ...files] }));
  const completion = useSkillCompletion(box, draft.text, setText, skills);

  const sending = useMutation({
    async mutationFn({ text, files, key }: Draft) {
      const parts = files.map(({ id }) => ({ type: "file" as const, id }));
      await onSend(parts.length ? [...(text.trim() ? [{ type: "text" as const, text }] : []), ...parts] : text, key);
      // What was typed meanwhile stays.
      edit((now) => ({
        text: now.text.startsWith(text) ? now.text.slice(text.length) : now.text,
        files: now.files.filter((file) => !files.some(({ id }) => id === file.id)),
      }));
    },
    onMutate: () => setProblem(undefined),
    onError: (error) => setProblem(`${errorMessage(error)} Your message is still here.`),
  });
  const canSend = Boolean(draft.text.trim() || draft.files.length) && !uploading && !sending.isPending;
  const send = () => canSend && sending.mutate(draft);

  async function upload(files: File[]) {
    setProblem(undefined);
    setUploading((count) => count + files.length);
    for (const file of files) {
      try {
        if (file.size > MAX_FILE_BYTES) throw new Error("It is larger than the limit of 20 MiB.");
        attach([await api.uploadFile({ body: { file } })]);
      } catch (error) {
        const said = errorMessage(error).replace(/^file: /, "");
        const why = said.includes(file.name) ? said : `${file.name} can't be attached. ${said}`;
        setProblem((before: unknown) => (before ? `${before}\n${why}` : why));
      }
      setUploading((count) => count - 1);
    }
  }
  const isDragging = useDroppedFiles(({ files }) => upload([...files]));

  function onKeyDown(event: React.KeyboardEvent) {
    if (isComposing(event) || completion.handleKey(event)) return;
    if (isSendKey(event)) {
      event.preventDefault();
      send();
    }
  }
  function onPaste(event: React.ClipboardEvent) {
    // Office programs add a picture of the text that was copied.
    const { files, types } = event.clipboardData;
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    void upload([...files]);
  }

  useEffect(() => {
    // The page's bar is there before the chat has loaded, and its menu would close.
    if (!hasOnlyTouch() && !document.activeElement?.closest(".bar")) box.current?.focus();
  }, []);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the box grows with its text
  useLayoutEffect(() => {
    const { style } = box.current as HTMLTextAreaElement;
    style.height = "auto";
    style.height = `${box.current?.scrollHeight}px`;
  }, [draft.text]);

  return (
    <div className="dock stack">
      {problem !== undefined && <ErrorNotice error={problem} />}
      <div className={isDragging ? "composer dragging" : "composer"}>
        {completion.list}
        {(draft.files.length > 0 || uploading > 0) && (
          <ul className="row attachments" aria-label="Attached files">
            {draft.files.map((file) => (
              <li key={file.id} className="chip" title={bytes(file.size)}>
                <FileButton id={file.id} name={file.name} className="name" />
                <IconButton
                  icon={X}
                  label={`Remove ${file.name}`}
                  onClick={() => edit((now) => ({ files: now.files.filter((each) => each !== file) }))}
                />
              </li>
            ))}
            {uploading > 0 && (
              <li className="chip">
                <Spinner /> Uploading…
              </li>
            )}
          </ul>
        )}
        <textarea
          ref={box}
          rows={1}
          aria-label="Message"
          readOnly={sending.isPending && draftId === "new"} // more text would be left behind on this page
          placeholder={
            isDragging
              ? "Drop files to attach them"
              : (placeholder ?? (completion.isOffered ? "Message, or @ for a skill" : "Message"))
          }
          value={draft.text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
          {...completion.inputProps}
        />
        <div className="row tight">
          <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
          {hasConnectors && (
            <IconButton icon={FolderGit2} label="Attach from a repository" onClick={() => setPicking(true)} />
          )}
          {children}
          <span className="spacer" />
          <Dictate onText={(said) => edit(({ text }) => ({ text: text ? `${text.trimEnd()} ${said}` : said }))} />
          {onStop && (
            <IconButton
              icon={Square}
              label="Stop"
              className="stop"
              onClick={() => onStop().then(() => hasOnlyTouch() || box.current?.focus())}
            />
          )}
          <IconButton icon={ArrowUp} label="Send" className="send" aria-disabled={!canSend} onClick={send} />
        </div>
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          void upload([...(target.files ?? [])]);
          target.value = "";
        }}
      />
      <Suspense>{isPicking && <RepositoryPicker onAttach={attach} onClose={() => setPicking(false)} />}</Suspense>
    </div>
  );
}
