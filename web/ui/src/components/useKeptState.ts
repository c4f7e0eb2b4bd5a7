import { useState } from "react";
import { useMe } from "../api/queries";

const drafts = new Map<string, unknown>();

/** A `useState` that outlasts page changes. Unlike `useUnsaved` it never warns on leaving: its subject may be gone. */
export function useKeptState<T>(name: string, initial: T): [T, (value: T) => void] {
  const key = `${useMe().user.name} ${name}`;
  const [value, setValue] = useState(drafts.has(key) ? (drafts.get(key) as T) : initial);
  function change(next: T) {
    drafts.set(key, next);
    setValue(next);
  }
  return [value, change];
}
