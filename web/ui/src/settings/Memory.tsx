import type { Schemas } from "@retinue/client";
import { useInfiniteQuery } from "@tanstack/react-query";
import { NotebookPen, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { pagedQuery, refresh, useMe } from "../api/queries";
import { AddButton, Button, IconButton } from "../components/buttons";
import { Confirm, Dialog } from "../components/Dialog";
import { Checkbox, Form, TextArea } from "../components/forms";
import { Item, Section } from "../components/Page";
import { Empty, Loaded } from "../components/status";
import { useDraft } from "../components/useDraft";
import { dateTime, joined } from "../lib/format";

type Note = Schemas["Note"];

const NOTE_CHARS = 500;
const changed = () => refresh("notes");

/** The tab for the notes that agents keep about the user. */
export function Memory() {
  const { can } = useMe();
  const [hasEndUsers, setEndUsers] = useState(false);
  const end_user = hasEndUsers ? "*" : undefined;
  const notes = useInfiniteQuery({
    queryKey: ["notes", end_user],
    ...pagedQuery((cursor) => api.listNotes({ end_user, cursor, limit: 200 })),
  });
  const [toEdit, setToEdit] = useState<Note | "new">();
  const [toDelete, setToDelete] = useState<Note | "all">();
  const items = notes.data?.pages.flatMap((page) => page.items) ?? [];
  return (
    <Section
      title="Your memory"
      about="Agents that have the memory toolset keep these notes, and read them in each of your chats. Other users can't see them."
      action={can("run") && <AddButton label="Add note" onClick={() => setToEdit("new")} />}
    >
      <Loaded query={notes}>
        {() =>
          items.length ? (
            <ul className="list notes">
              {items.map((note) => (
                <Item key={note.id} title={<span dir="auto">{note.text}</span>} about={about(note)}>
                  <IconButton icon={Pencil} label={`Edit ${startOf(note)}`} onClick={() => setToEdit(note)} />
                  <IconButton icon={Trash2} label={`Delete ${startOf(note)}`} onClick={() => setToDelete(note)} />
                </Item>
              ))}
            </ul>
          ) : (
            <Empty icon={NotebookPen} title="No notes">
              Ask an agent that has the memory toolset to remember something.
            </Empty>
          )
        }
      </Loaded>
      {notes.hasNextPage && <Button onClick={() => notes.fetchNextPage()}>Show more</Button>}
      <div className="row">
        <div className="grow">
          <Checkbox
            label="Include end users"
            hint="People who chat through an app that has your token, such as Open WebUI."
            value={hasEndUsers}
            onChange={setEndUsers}
          />
        </div>
        {items.length > 0 && <Button onClick={() => setToDelete("all")}>Delete all</Button>}
      </div>
      {toEdit && <NoteDialog note={toEdit === "new" ? undefined : toEdit} onClose={() => setToEdit(undefined)} />}
      {toDelete && (
        <Confirm
          title={
            toDelete === "all"
              ? `Delete all your notes${hasEndUsers ? ", and those of every end user" : ""}?`
              : "Delete this note?"
          }
          verb="Delete"
          action={() =>
            (toDelete === "all" ? api.clearNotes({ end_user }) : api.deleteNote({ note_id: toDelete.id })).then(changed)
          }
          onClose={() => setToDelete(undefined)}
        >
          This can't be undone. What was said in a past chat stays there until you delete that chat.
        </Confirm>
      )}
    </Section>
  );
}

const startOf = ({ text }: Note) => [...text].slice(0, 60).join("");

const about = ({ updated_at, end_user, agent }: Note) =>
  joined(dateTime(updated_at), end_user && `About ${end_user}`, agent && `Only for the agent ${agent}`);

function NoteDialog({ note, onClose }: { note: Note | undefined; onClose(): void }) {
  const { values, field, close, notice } = useDraft(`note ${note?.id}`, { text: note?.text ?? "" }, onClose);
  const { text } = values;
  const save = () =>
    (note ? api.changeNote({ note_id: note.id, body: { text } }) : api.addNote({ body: { text } })).then(changed);
  return (
    <Dialog title={note ? "Edit note" : "Add note"} onClose={close}>
      <Form submit="Save" action={save} onDone={close} onCancel={close}>
        {notice}
        <TextArea
          label="Note"
          hint={`One fact, in up to ${NOTE_CHARS} characters.`}
          dir="auto"
          rows={5}
          required
          {...field("text")}
        />
      </Form>
    </Dialog>
  );
}
