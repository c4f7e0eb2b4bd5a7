import { hasOnlyTouch } from "./keys";

/**
 * A `ref` for what may vanish under the keyboard, which would then start again at the top of the document.
 * The focus never goes to another button, where a second Enter could approve what nobody has read.
 */
export function handsOnFocus(element: HTMLElement | null) {
  return () => {
    if (!element?.contains(document.activeElement)) return;
    const card = element.parentElement?.closest<HTMLElement>("section[tabindex]");
    queueMicrotask(() => {
      if (document.activeElement !== document.body) return;
      const message = hasOnlyTouch() ? null : document.querySelector<HTMLElement>(".composer > textarea");
      const heir = card?.isConnected ? card : (message ?? document.querySelector("main"));
      heir?.focus({ preventScroll: true });
    });
  };
}
