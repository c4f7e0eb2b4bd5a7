import { useState } from "react";
import { type Controlled, options, Select } from "../components/forms";
import { SchemaFields } from "../components/SchemaFields";
import { humanize } from "../lib/format";
import type { Schema, Values } from "../lib/json-schema";
import { STORED } from "./entry";

interface Props extends Controlled<Values> {
  /** The ways to sign in, each with its keys. */
  ways: Record<string, string[]>;
  /** Other names for those keys. One gets a field only if it holds the secret that is in use. */
  aliases?: string[];
  schema: Schema;
}

/** The fields of one way to sign in. Editing them drops the others' values, so that none is kept and ignored. */
export function SignInFields({ ways: given, aliases = [], schema, value, onChange }: Props) {
  const [ways] = useState<Record<string, string[]>>(() => ({
    ...given,
    ...Object.fromEntries(aliases.filter((key) => value[key]).map((key) => [humanize(key), [key]])),
  }));
  const titles = Object.keys(ways);
  const keysOf = (title: string) => ways[title] ?? [];
  // Of several that are filled in, a service is sent the token.
  const filled = titles.filter((title) => keysOf(title).length > 0 && keysOf(title).every((key) => value[key]));
  const [shortest] = filled.toSorted((a, b) => keysOf(a).length - keysOf(b).length);
  const begun = titles.find((title) => keysOf(title).some((key) => value[key]));
  const [way, setWay] = useState(shortest ?? begun ?? titles[0] ?? "");
  const all = [...Object.values(ways).flat(), ...aliases];

  function change(next: Values, chosen = way) {
    const kept = Object.entries(next).filter(([key]) => keysOf(chosen).includes(key) || !all.includes(key));
    // What is typed beside the stand-in for a stored secret replaces it.
    const typed = (key: string, text: unknown) =>
      value[key] === STORED && text !== STORED ? `${text}`.replace(/^\*{1,3}|\*{1,3}$/g, "") || undefined : text;
    const values = kept.map(([key, text]) => [key, typed(key, text)]);
    onChange(Object.fromEntries(values.filter(([, text]) => text !== undefined)));
    setWay(chosen);
  }
  return (
    <>
      {titles.length > 1 && (
        <Select label="Sign in with" value={way} onChange={(chosen) => change(value, chosen)}>
          {options(titles)}
        </Select>
      )}
      <SchemaFields schema={schema} names={keysOf(way)} values={value} onChange={change} />
      {keysOf(way).some((key) => value[key] === STORED) && (
        <p className="hint">The stored secret is kept while the address stays the same. It is never shown.</p>
      )}
    </>
  );
}
