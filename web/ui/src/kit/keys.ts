import type { KeyboardEvent } from "react";

/** Such a keyboard has no Shift+Enter, and covers half the page when it opens. */
export const hasOnlyTouch = () => matchMedia("(any-hover: none) and (pointer: coarse)").matches;

/** Safari ends a composition before its Enter arrives, and marks that key with 229. */
export const isComposing = (event: KeyboardEvent) => event.nativeEvent.isComposing || event.keyCode === 229;

export function isSendKey(event: KeyboardEvent): boolean {
  const breaksLine = event.shiftKey || (hasOnlyTouch() && !event.ctrlKey && !event.metaKey);
  return event.key === "Enter" && !breaksLine && !isComposing(event);
}
