import type { Schemas } from "@retinue/client";
import { Image, X } from "lucide-react";
import { use } from "react";
import { api } from "../../api/client";
import { IconButton } from "../../components/buttons";
import { type Controlled, Form, TextArea } from "../../components/forms";
import { FileButton } from "../Attachments";
import { ChatContext, type Turn } from "./conversation";
import { type Content, textOf } from "./steps";

interface Attached {
  name: string;
  part: Schemas["FilePart"] | Schemas["ImagePart"];
}

function attachedTo(content: Content): Attached[] {
  return (typeof content === "string" ? [] : content).flatMap(({ type, file_id, url, shows, name }): Attached[] => {
    if (shows) return [];
    if (file_id) return [{ name: name ?? "File", part: { type: "file", id: file_id } }];
    return type === "image" && url ? [{ name: name ?? "Image", part: { type, url } }] : [];
  });
}

/** A message as it is being edited. */
export interface EditedMessage {
  text: string;
  kept: Attached[];
}

export const toEdit = ({ content }: Turn): EditedMessage => ({ text: textOf(content), kept: attachedTo(content) });

type Props = Controlled<EditedMessage> & { turn: Turn; isLast: boolean; onClose(): void };

/** The form that sends a changed message in place of a turn's, with those of its files that are kept. */
export function EditMessage({ turn, isLast, value: { text, kept }, onChange, onClose }: Props) {
  const { id } = use(ChatContext);
  const content = kept.length ? [{ type: "text" as const, text }, ...kept.map(({ part }) => part)] : text;
  const send = () => api.editMessage({ session_id: id, body: { task_id: turn.task_id, content } });
  return (
    <Form className="card" submit="Send" action={send} onDone={onClose} onCancel={onClose}>
      {kept.length > 0 && (
        <ul className="row attachments" aria-label="Attached files">
          {kept.map((each, position) => (
            <li key={position} className="chip">
              {each.part.type === "file" ? (
                <FileButton id={each.part.id} name={each.name} className="name" />
              ) : (
                <span className="name">
                  <Image /> {each.name}
                </span>
              )}
              <IconButton
                icon={X}
                label={`Remove ${each.name}`}
                onClick={() => onChange({ text, kept: kept.filter((other) => other !== each) })}
              />
            </li>
          ))}
        </ul>
      )}
      <TextArea
        label="Edit message"
        hint={`${isLast ? "Its answer stays" : "All that came after it stays"} with the earlier version, which you can go back to. What tools have done stays done.`}
        value={text}
        onChange={(typed) => onChange({ text: typed, kept })}
        autoFocus
      />
    </Form>
  );
}
