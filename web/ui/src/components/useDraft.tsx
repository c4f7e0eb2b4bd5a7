/** Keeps a form's unsaved edits across page changes. They may contain secrets, so they stay in memory. */

import { useState } from "react";
import { useMe } from "../api/queries";
import { observable, useObservable } from "../lib/observable";
import { Notice } from "./status";

const unsaved = observable(new Map<string, unknown>());

addEventListener("beforeunload", (event) => unsaved.get().size > 0 && event.preventDefault());

/** Holds one form's edits, or undefined while it has none. Whoever signs in next doesn't get them. */
export function useUnsaved<T>(form: string): [T | undefined, (edits: T | undefined) => void, () => T | undefined] {
  const key = `${useMe().user.name} ${form}`;
  function set(edits: T | undefined) {
    const next = new Map(unsaved.get());
    if (edits === undefined) next.delete(key);
    else next.set(key, edits);
    unsaved.set(next);
  }
  return [useObservable(unsaved).get(key) as T | undefined, set, () => unsaved.get().get(key) as T | undefined];
}

/** Returns the `close` of `useDraft`, for a dialog whose form is shown only once something has loaded. */
export function useCloseDraft(form: string, onClose: () => void) {
  const [, setEdits] = useUnsaved(form);
  return () => {
    setEdits(undefined);
    onClose();
  };
}

export type Draft<Values extends object> = ReturnType<typeof useDraft<Values>>;

/**
 * Holds the values of a dialog's form. If the user leaves the page, they are back when the dialog is opened again.
 * `close` discards them, and then calls `onClose`.
 */
export function useDraft<Values extends object>(form: string, initial: Values, onClose?: () => void) {
  const [edits, setEdits, latest] = useUnsaved<Values>(form);
  const [isRestored] = useState(edits !== undefined);
  const [resting, setResting] = useState(initial);
  const values = edits ?? resting;
  const change = (changes: Partial<Values>) => setEdits({ ...(latest() ?? resting), ...changes });
  const field = <Key extends keyof Values>(key: Key) => ({
    value: values[key],
    onChange: (value: Values[Key]) => change({ [key]: value } as unknown as Partial<Values>),
  });
  /** Forgets the edits. The form goes on showing them for as long as it stays open. */
  function discard() {
    setResting(latest() ?? resting);
    setEdits(undefined);
  }
  function close() {
    discard();
    onClose?.();
  }
  const notice = isRestored && (
    <div data-restored>
      <Notice>Your unsaved changes are back. Closing this discards them.</Notice>
    </div>
  );
  return { values, change, field, discard, close, notice };
}
