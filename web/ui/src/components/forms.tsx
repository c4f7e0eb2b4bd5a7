import { useMutation } from "@tanstack/react-query";
import { type ComponentProps, type ReactNode, useId, useState } from "react";
import { errorMessage } from "../api/client";
import { withLabels } from "../lib/field-names";
import { json } from "../lib/format";
import { isComposing, restoreFocusOnRemoval } from "../lib/keyboard";
import { Button } from "./buttons";
import { Notice } from "./status";

interface FormProps {
  submit: string;
  /** Runs on submit. If it fails, the form says why and keeps what was typed. */
  action(): Promise<unknown>;
  onDone?: () => void;
  onCancel?: (() => void) | undefined;
  isDangerous?: boolean;
  /** More buttons, next to the submit button. */
  beside?: ReactNode;
  className?: string;
  children?: ReactNode;
}

/** Scrolls an error into view. A long form's buttons stay visible, so its end may be off screen. */
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

/** Whether the user has typed text into this element, and it is still there. Escape must not discard that. */
export const holdsTypedText = (element: Element) =>
  element.querySelector("[data-restored]") !== null ||
  [...element.querySelectorAll<HTMLInputElement>("[data-typed]")].some((field) => field.value.trim());

function markTyped({ target }: { target: EventTarget }) {
  if (
    target instanceof Element &&
    target.matches("textarea, input:not([type=checkbox], [type=radio], [type=search])")
  ) {
    target.setAttribute("data-typed", "");
  }
}

/** A form with a submit button. It runs one `action` at a time, and shows its error. */
export function Form({ submit, action, onDone, onCancel, isDangerous, beside, className = "", children }: FormProps) {
  const sending = useMutation({ mutationFn: (_form: HTMLFormElement) => action(), onSuccess: () => onDone?.() });
  const { mutate, error, isPending, variables: form } = sending;
  return (
    <form
      ref={restoreFocusOnRemoval}
      className={`stack ${className}`}
      onInput={markTyped}
      onKeyDown={(event) =>
        event.key === "Escape" &&
        !isComposing(event) &&
        !holdsTypedText(event.currentTarget.closest("dialog") ?? event.currentTarget) &&
        onCancel?.()
      }
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (!isPending) mutate(event.currentTarget);
      }}
    >
      {children}
      {error && (
        <div ref={reveal} className="form-error">
          <Notice tone="bad">{withLabels(errorMessage(error), form)}</Notice>
        </div>
      )}
      <div className="row buttons">
        <button
          type="submit"
          className={`button ${isDangerous ? "danger" : "primary"}`}
          aria-busy={isPending}
          // By the second click of a double one, another form may have moved here, such as the next approval.
          onClick={(event) => event.detail > 1 && event.preventDefault()}
        >
          {submit}
        </button>
        {beside}
        {onCancel && <Button onClick={onCancel}>Cancel</Button>}
      </div>
    </form>
  );
}

export interface Labelled {
  label: string;
  hint?: ReactNode;
}
export type Controlled<T> = { value: T; onChange(value: T): void };

export type FieldProps<Tag extends "input" | "textarea" | "select", T> = Labelled &
  Omit<ComponentProps<Tag>, "value" | "onChange"> &
  Controlled<T>;

function Field({ label, hint, children }: Labelled & { children(inputProps: object): ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p className="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}

export function TextField({ label, hint, onChange, ...rest }: FieldProps<"input", string>) {
  const defaults = { autoComplete: rest.type === "password" ? "new-password" : "off", autoCapitalize: "none" };
  return (
    <Field label={label} hint={hint}>
      {(inputProps) => (
        <input {...inputProps} {...defaults} {...rest} onChange={({ target }) => onChange(target.value)} />
      )}
    </Field>
  );
}

export function TextArea({ label, hint, onChange, ...rest }: FieldProps<"textarea", string>) {
  return (
    <Field label={label} hint={hint}>
      {(inputProps) => (
        <textarea {...inputProps} rows={3} {...rest} onChange={({ target }) => onChange(target.value)} />
      )}
    </Field>
  );
}

/** A field for a number. An empty one gives undefined. */
export function NumberField({ value, onChange, ...rest }: FieldProps<"input", number | undefined>) {
  const [typed, setTyped] = useState(`${value ?? ""}`);
  const read = (text: string) => (text === "" ? undefined : Number(text));
  function change(text: string) {
    setTyped(text);
    onChange(read(text));
  }
  const shown = read(typed) === value ? typed : `${value ?? ""}`;
  return <TextField type="number" step="any" {...rest} value={shown} onChange={change} />;
}

/** A field for a moment. It is typed in the browser's time zone, and held as ISO 8601 text in UTC. */
export function DateTimeField({ value, onChange, ...rest }: FieldProps<"input", string>) {
  const [typed, setTyped] = useState(() => {
    const time = new Date(value);
    return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? "";
  });
  function change(text: string) {
    setTyped(text);
    onChange(new Date(text).toJSON() ?? "");
  }
  return <TextField type="datetime-local" max="9999-12-31T23:59" {...rest} value={typed} onChange={change} />;
}

/** A field for a list of strings, one on each line. */
export function LinesField({ value, onChange, ...rest }: FieldProps<"textarea", string[]>) {
  const [typed, setTyped] = useState(value.join("\n"));
  const read = (text: string) => text.split("\n").flatMap((line) => line.trim() || []);
  function change(text: string) {
    setTyped(text);
    onChange(read(text));
  }
  const shown = json(read(typed)) === json(value) ? typed : value.join("\n");
  const rows = Math.max(rest.rows ?? 2, Math.min(shown.split("\n").length, 8));
  return <TextArea {...rest} rows={rows} value={shown} onChange={change} />;
}

export function Select({ label, hint, onChange, ...rest }: FieldProps<"select", string>) {
  return (
    <Field label={label} hint={hint}>
      {(inputProps) => <select {...inputProps} {...rest} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

export const options = (values: readonly string[], labelOf = (value: string) => value) =>
  values.map((value) => (
    <option key={value} value={value}>
      {labelOf(value)}
    </option>
  ));

export const namedOptions = (items: { id: string | number; name: string }[]) =>
  items.map(({ id, name }) => (
    <option key={id} value={id}>
      {name}
    </option>
  ));

export function Checkbox({ label, hint, value, onChange, ...rest }: FieldProps<"input", boolean>) {
  const id = useId();
  return (
    <div className="check">
      <input
        type="checkbox"
        id={id}
        aria-describedby={hint ? `${id}-hint` : undefined}
        checked={value}
        onChange={({ target }) => onChange(target.checked)}
        {...rest}
      />
      <div className="grow">
        <label htmlFor={id}>{label}</label>
        {hint && (
          <div className="hint" id={`${id}-hint`}>
            {hint}
          </div>
        )}
      </div>
    </div>
  );
}

export function Group({ label, hint, children }: Labelled & { children: ReactNode }) {
  return (
    <fieldset>
      <legend>{label}</legend>
      {hint && <p className="hint">{hint}</p>}
      {children}
    </fieldset>
  );
}

/** A choice of exactly one of a few values. */
export function Radios<T>(props: Labelled & Controlled<T> & { choices: { value: T; label: string }[] }) {
  const name = useId();
  return (
    <Group label={props.label} hint={props.hint}>
      {props.choices.map(({ value, label }, position) => (
        <label key={position} className="check">
          <input
            type="radio"
            name={name}
            required
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          <span className="grow">{label}</span>
        </label>
      ))}
    </Group>
  );
}

export function toggled<T>(items: readonly T[], item: T, isIn: boolean): T[] {
  const others = items.filter((each) => each !== item);
  return isIn ? [...others, item] : others;
}
