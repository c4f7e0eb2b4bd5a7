import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { showModal } from "../lib/modal";
import { IconButton } from "./buttons";
import { Form, holdsTypedText } from "./forms";

interface Props {
  title: string;
  onClose(): void;
  variant?: "drawer";
  children: ReactNode;
}

/** A modal dialog that is open for as long as it is rendered. It takes the focus, keeps it, and gives it back. */
export function Dialog({ title, onClose, variant, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    return dialog ? showModal(dialog, variant !== "drawer") : undefined;
  }, [variant]);
  return (
    <dialog
      ref={element}
      className={variant}
      aria-labelledby={id}
      // A browser lets only the first `cancel` be prevented, so the key itself is too.
      onKeyDown={(event) => event.key === "Escape" && holdsTypedText(event.currentTarget) && event.preventDefault()}
      onCancel={(event) => holdsTypedText(event.currentTarget) && event.preventDefault()}
      onClose={({ target }) => target === element.current && onClose()}
      onClick={({ target }) => variant === "drawer" && target === element.current && onClose()}
    >
      <div className="head">
        <h2 id={id}>{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      <div className="body stack">{children}</div>
    </dialog>
  );
}

/** A dialog that asks before a destructive action. */
export function Confirm(props: Props & { verb: string; action(): Promise<unknown> }) {
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <Form submit={props.verb} isDangerous action={props.action} onDone={props.onClose} onCancel={props.onClose}>
        <p>{props.children}</p>
      </Form>
    </Dialog>
  );
}
