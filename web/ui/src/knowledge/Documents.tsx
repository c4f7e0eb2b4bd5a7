import type { Schemas } from "@retinue/client";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { IconButton } from "../components/buttons";
import { Confirm } from "../components/Dialog";
import { Checkbox } from "../components/forms";
import { LiveList } from "../components/LiveList";
import { Item, Section } from "../components/Page";
import { SearchBox } from "../components/SearchBox";
import { Empty } from "../components/status";
import { withoutConfigKeys } from "../lib/config-keys";
import { fromNow, joined, plural } from "../lib/format";
import { useDebounced } from "../lib/useDebounced";
import type { Base } from "./status";

type Document = Schemas["DocumentInfo"];
const PAGE = 25;
const POLL_MS = 60_000; // a sync that changes anything also changes the list's key

/** The section that lists a base's documents, each with how it was read. */
export function Documents({ base: { name, may_change, documents, sync } }: { base: Base }) {
  const [typed, setTyped] = useState("");
  const [failed, setFailed] = useState(false);
  const [deleting, setDeleting] = useState<Document>();
  const q = useDebounced(typed.trim());
  async function remove({ id }: Document) {
    await api.deleteDocument({ name, document_id: id });
    await refresh("bases");
  }
  return (
    <Section title="Documents">
      <div className="row document-filters">
        <SearchBox label="Find a document" placeholder="Find by path or address" value={typed} onChange={setTyped} />
        <Checkbox label="Only those that couldn't be read" value={failed} onChange={setFailed} />
      </div>
      <LiveList
        key={`${failed} ${q}`}
        label="Documents"
        queryKey={["bases", "documents", name, failed, q, documents, sync.finished_at]}
        read={(cursor) => api.listDocuments({ name, failed, q, limit: PAGE, cursor })}
        pollMs={POLL_MS}
        empty={<Empty title={failed || q ? "No document matches" : "No documents yet"} />}
      >
        {(document) => (
          <Item key={document.id} title={document.source} about={<Reading document={document} />}>
            {may_change && document.is_upload && (
              <IconButton icon={Trash2} label={`Delete ${document.source}`} onClick={() => setDeleting(document)} />
            )}
          </Item>
        )}
      </LiveList>
      {deleting && (
        <Confirm
          title="Delete this file?"
          verb="Delete"
          action={() => remove(deleting)}
          onClose={() => setDeleting(undefined)}
        >
          {deleting.source} leaves this base for good. What chats have already retrieved stays in them.
        </Confirm>
      )}
    </Section>
  );
}

function Reading({ document: { source, title, passages, error, notes, read_at } }: { document: Document }) {
  return (
    <>
      {(passages > 0 || !error) && (
        <p>{joined(!source.endsWith(title) && title, plural(passages, "passage"), `read ${fromNow(read_at)}`)}</p>
      )}
      {error && <p className="bad">{withoutConfigKeys(error)}</p>}
      {notes.map((note, position) => (
        <p key={position} className="warning">
          {note}
        </p>
      ))}
    </>
  );
}
