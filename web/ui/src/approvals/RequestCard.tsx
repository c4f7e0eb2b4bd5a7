import type { EventOf, Schemas } from "@retinue/client";
import type { ReactNode } from "react";
import { api, hasStatus } from "../api/client";
import { refresh } from "../api/queries";
import { showToast } from "../components/toasts";
import { dateTime, fromNow } from "../lib/format";
import { restoreFocusOnRemoval } from "../lib/keyboard";
import { useNow } from "../lib/useNow";

export interface RequestProps {
  sessionId: string;
  call: EventOf<"tool.waiting">;
  /** Whether this user may decide the call, or answer its question. */
  mayApprove: boolean;
  /** A note about the call, such as which agent and chat it comes from. */
  children?: ReactNode;
}

interface Props {
  call: EventOf<"tool.waiting">;
  label: string;
  icon: ReactNode;
  title: ReactNode;
  children: ReactNode;
}

/** The frame of a call that waits for a person: what is asked, and until when. */
export function RequestCard({ call, label, icon, title, children }: Props) {
  const hasExpired = useNow(10_000) >= Date.parse(call.expires_at);
  return (
    <section
      ref={restoreFocusOnRemoval}
      tabIndex={-1}
      className={`card approval stack ${call.doubt ? "doubtful" : ""}`}
      aria-label={label}
    >
      <div className="row">
        {icon}
        <strong className="grow">{title}</strong>
        <span className="hint" title={dateTime(call.expires_at)}>
          {hasExpired ? "Expired" : "Expires"} {fromNow(call.expires_at)}
        </span>
      </div>
      {children}
    </section>
  );
}

/** Names who may decide a call. Whoever does must be in each of its lists. */
export function decidersOf(call: EventOf<"tool.waiting">): string {
  const lists = [...new Set(call.approvers.map((names) => names.join(" or ")))];
  return lists.length > 1 ? `someone who is ${lists.join(", and also ")}` : (lists[0] ?? "the chat's user");
}

/** Sends a decision or an answer. If the call no longer waits, a toast says why, since its card is about to go. */
export async function sendAnswer(sessionId: string, callId: string, body: Schemas["CallAnswer"]): Promise<void> {
  try {
    await api.answerCall({ session_id: sessionId, call_id: callId, body });
  } catch (error) {
    if (!hasStatus(error, 409) || error.code === "preview_changed") throw error;
    showToast(error.detail, true);
  }
  await refresh("approvals", "sessions");
}
