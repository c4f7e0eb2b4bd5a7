import { FileText } from "lucide-react";
import { api } from "../app/client";
import { download } from "../kit/download";
import { complain } from "../kit/toasts";
import { Picture } from "../markdown/Markdown";
import type { Content } from "./turns";

/** The files and images of a message or a result. */
export function Attachments({ content }: { content: Content }) {
  const parts = typeof content === "string" ? [] : content.filter((part) => part.file_id || part.type === "image");
  if (!parts.length) return null;
  return (
    <div className="row attachments">
      {parts.map(({ type, url = "", name = "Image", file_id = "" }, position) => {
        const key = file_id || position;
        if (type === "image") return <Picture key={key} url={url} alt={name} />;
        const save = () => api.downloadFile({ file_id }).then((file) => download(name, file), complain);
        return (
          <button key={key} type="button" className="chip" title={`Download ${name}`} onClick={save}>
            <FileText /> <span className="clip">{name}</span>
          </button>
        );
      })}
    </div>
  );
}
