/** Edits to agents that aren't saved yet. They outlast a visit to another page. They may hold secrets, so they stay in memory. */

import type { Definition } from "../chat/setup";
import { signal, useSignal } from "../kit/signal";

const unsaved = signal(new Map<string, Definition>());

addEventListener("beforeunload", (event) => unsaved.get().size > 0 && event.preventDefault());

export function useUnsaved(key: string): [Definition | undefined, (edited: Definition | undefined) => void] {
  function keep(edited: Definition | undefined) {
    const next = new Map(unsaved.get());
    if (edited) next.set(key, edited);
    else next.delete(key);
    unsaved.set(next);
  }
  return [useSignal(unsaved).get(key), keep];
}
