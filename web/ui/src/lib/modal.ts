/** Looks after a modal dialog's focus where the browser doesn't: when content comes late, or an element goes. */

const FIELD = "input:not([type=radio]:not(:checked)), textarea, select";
const openers = new WeakMap<Element, HTMLElement>();

/** Opens a dialog, and returns what closes it. With `startsAtField`, the focus goes to its first field. */
export function showModal(dialog: HTMLDialogElement, startsAtField: boolean): () => void {
  const focused = document.activeElement as HTMLElement;
  // A dialog that follows another returns to where the first was opened.
  const opener = openers.get(focused.closest("dialog") ?? focused) ?? focused;
  openers.set(dialog, opener);
  dialog.showModal();

  const closeButton = dialog.querySelector("button");
  let awaitsField = startsAtField;
  function keepFocus() {
    const isLost = document.activeElement === document.body;
    const field = startsAtField ? dialog.querySelector<HTMLElement>(FIELD) : null;
    if (isLost || (awaitsField && document.activeElement === closeButton)) (field ?? closeButton)?.focus();
    if (field) awaitsField = false;
  }
  closeButton?.focus();
  keepFocus();
  const watcher = new MutationObserver(keepFocus);
  watcher.observe(dialog, { childList: true, subtree: true });

  return () => {
    watcher.disconnect();
    dialog.close();
    queueMicrotask(() => {
      // What opened it may be gone, such as the row that it has deleted.
      for (const target of [opener, document.querySelector("main")])
        if (document.activeElement === document.body) target?.focus({ preventScroll: true });
    });
  };
}
