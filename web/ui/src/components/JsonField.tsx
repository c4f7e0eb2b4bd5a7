import { useEffect, useRef, useState } from "react";
import { useMe } from "../api/queries";
import { json } from "../lib/format";
import { type FieldProps, TextArea } from "./forms";

/** Text that wasn't JSON yet when its page was left. Its form's draft has only the last value that was. */
const unfinished = new Map<string, string>();

function problemWith(text: string): string {
  try {
    if (text.trim()) JSON.parse(text);
    return "";
  } catch (error) {
    return `This must be JSON. ${(error as Error).message}`;
  }
}

/** A field for any JSON value. While its text is not JSON, the form can't be submitted. */
export function JsonField({ value, onChange, ...rest }: FieldProps<"textarea", unknown>) {
  const key = JSON.stringify([useMe().user.name, location.pathname, rest.label, value]);
  const [typed, setTyped] = useState(unfinished.get(key) ?? json(value) ?? "");
  const box = useRef<HTMLTextAreaElement>(null);
  const problem = problemWith(typed);
  useEffect(() => {
    const page = location.pathname;
    box.current?.setCustomValidity(problem);
    unfinished.delete(key);
    return () => void (problem && location.pathname !== page && unfinished.set(key, typed));
  }, [key, problem, typed]);
  function change(text: string) {
    setTyped(text);
    if (!problemWith(text)) onChange(text.trim() ? JSON.parse(text) : undefined);
  }
  return <TextArea ref={box} className="mono" spellCheck={false} {...rest} value={typed} onChange={change} />;
}
