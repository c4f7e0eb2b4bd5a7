import { useState } from "react";
import { useMe } from "../api/queries";

const drafts = new Map<string, unknown>();

/** Holds what was typed into a card across page changes. It never warns on leaving, since others may have decided. */
export function useCardDraft<T>(name: string, initial: T): [T, (value: T) => void] {
  const key = `${useMe().user.name} ${name}`;
  const [value, setValue] = useState(drafts.has(key) ? (drafts.get(key) as T) : initial);
  function change(next: T) {
    drafts.set(key, next);
    setValue(next);
  }
  return [value, change];
}
