import { Trash2 } from "lucide-react";
import { useState } from "react";
import { humanize } from "../lib/format";
import {
  choiceOf,
  emptyValue,
  hasFields,
  MAX_DEPTH,
  type PlainSchema,
  plain,
  type Schema,
  type Values,
} from "../lib/json-schema";
import { AddButton, IconButton } from "./buttons";
import {
  Checkbox,
  type Controlled,
  DateTimeField,
  Group,
  LinesField,
  NumberField,
  Radios,
  Select,
  TextArea,
  TextField,
  toggled,
} from "./forms";
import { JsonField } from "./JsonField";
import { isSame } from "./useEdit";

const ACRONYMS = /\b(url|api|id|ssl|ca|jql|cql|sha|pr)\b/gi;
const MAY_HAVE_LINES = /body|content|description|text|comment|message|patch|private_key|^value$/;
const MOST_RADIOS = 8;

/** Where a schema stands in its document. */
interface Place {
  root: Schema;
  depth: number;
}
const below = ({ root, depth }: Place): Place => ({ root, depth: depth + 1 });

/** Renders the fields for a value of any JSON Schema. `formValue` makes what to send from what they hold. */
export function SchemaInput({ schema: root, label, value, onChange }: Controlled<unknown> & InputProps) {
  const schema = plain(root, root);
  if (schema.type === "null") return null;
  if (hasFields(schema)) return <SchemaFields schema={root} values={(value ?? {}) as Values} onChange={onChange} />;
  if (schema.choices && schema.choices.length <= MOST_RADIOS) {
    const choices = [...schema.choices, ...(schema.isNullable ? [{ value: null, label: "None" }] : [])];
    return <Radios label={label} hint={schema.description} choices={choices} value={value} onChange={onChange} />;
  }
  const takesAnything = Object.keys(root).length === 0;
  const field = { label, schema, place: { root, depth: 0 }, value, onChange };
  return <SchemaField {...field} isRequired={!takesAnything} hasLines />;
}

interface InputProps {
  schema: Schema;
  /** Names the field, if the value is not an object with fields of its own. */
  label: string;
}

interface Props {
  schema: Schema;
  values: Values;
  onChange(values: Values): void;
  /** The properties to show. By default all, the required ones first. */
  names?: string[];
  place?: Place;
}

/** Renders form fields from an object's JSON Schema. An empty field is left out, so that its default applies. */
export function SchemaFields({ schema, values, onChange, names, place = { root: schema, depth: 0 } }: Props) {
  const { properties = {}, required = [] } = plain(schema, place.root);
  function change(name: string, value: unknown) {
    const { [name]: _, ...others } = values;
    onChange(value === undefined ? others : { ...values, [name]: value });
  }
  return (names ?? Object.keys(properties))
    .toSorted((a, b) => Number(required.includes(b)) - Number(required.includes(a)))
    .map((name) => {
      const field = plain(properties[name] ?? {}, place.root);
      return (
        <SchemaField
          key={name}
          label={labelOf(name, field.title)}
          schema={field}
          place={below(place)}
          isRequired={required.includes(name)}
          hasLines={MAY_HAVE_LINES.test(name)}
          value={Object.hasOwn(values, name) ? values[name] : undefined}
          onChange={(value) => change(name, value)}
        />
      );
    });
}

/** Labels a field by its title, unless that only repeats its name. */
function labelOf(name: string, title: string | undefined): string {
  const words = humanize(name);
  if (title && title.toLowerCase() !== words.toLowerCase()) return title;
  return words.replace(ACRONYMS, (word) => word.toUpperCase());
}

interface FieldProps extends Controlled<unknown> {
  label: string;
  schema: PlainSchema;
  place: Place;
  isRequired: boolean;
  hasLines?: boolean;
}

function SchemaField(props: FieldProps) {
  const { label, schema, place, value, onChange } = props;
  const { type, choices } = schema;
  const required = props.isRequired && emptyValue(schema) === undefined;
  const hint = `${required && place.depth ? "Required. " : ""}${schema.description?.replaceAll("`", "") ?? ""}`;
  const common = { label, hint, required };
  const placeholder = (schema.default ?? "") === "" ? undefined : choiceOf(schema.default).label;
  if (type === "boolean" && typeof schema.default === "boolean") {
    return <Checkbox label={label} hint={hint} value={Boolean(value ?? schema.default)} onChange={onChange} />;
  }
  if (choices) {
    const chosen = choices.findIndex((choice) => isSame(choice.value, value));
    return (
      <Select
        {...common}
        value={chosen < 0 ? "" : `${chosen}`}
        onChange={(at) => onChange(choices[at ? +at : -1]?.value)}
      >
        <option value="">{placeholder ? `Default (${placeholder})` : ""}</option>
        {choices.map((choice, position) => (
          <option key={position} value={position}>
            {choice.label}
          </option>
        ))}
      </Select>
    );
  }
  if (type === "integer" || type === "number") {
    const bounds = { min: schema.minimum, max: schema.maximum, step: type === "integer" ? 1 : "any" };
    return (
      <NumberField {...common} {...bounds} placeholder={placeholder} value={value as number} onChange={onChange} />
    );
  }
  if (type === "string") {
    const text = { ...common, value: `${value ?? ""}`, onChange: (typed: string) => onChange(typed || undefined) };
    const dated = { ...text, hint: placeholder ? `${hint} By default ${placeholder}.` : hint };
    if (schema.format === "date-time") return <DateTimeField {...dated} />;
    if (schema.format === "date" || schema.format === "time") return <TextField {...dated} type={schema.format} />;
    if (props.hasLines) return <TextArea {...text} placeholder={placeholder} spellCheck={!schema.writeOnly} />;
    return <TextField {...text} placeholder={placeholder} type={schema.writeOnly ? "password" : "text"} />;
  }
  if (place.depth < MAX_DEPTH && hasFields(schema)) return <ObjectField {...props} hint={hint} />;
  if (place.depth < MAX_DEPTH && type === "array" && schema.items) {
    return <ListField {...props} hint={hint} isRequired={required} />;
  }
  const asJson = type === "object" ? "As JSON." : 'As JSON, such as "text", 3 or {"id": 7}.';
  const box = { ...common, hint: `${hint} ${asJson}`, placeholder };
  return <JsonField {...box} rows={2} value={value} onChange={onChange} />;
}

/** The fields of a nested object. One that may be left out has a checkbox that brings them up. */
function ObjectField({ label, hint, schema, place, isRequired, value, onChange }: FieldProps & { hint: string }) {
  const fields = (
    <div className="nested stack">
      <SchemaFields schema={schema} place={place} values={(value ?? {}) as Values} onChange={onChange} />
    </div>
  );
  if (isRequired && !schema.isNullable) {
    return (
      <Group label={label} hint={hint}>
        {fields}
      </Group>
    );
  }
  const include = (isIn: boolean) => onChange(isIn ? (schema.default ?? {}) : undefined);
  return (
    <fieldset className="optional" aria-label={label}>
      <Checkbox label={label} hint={hint} value={Boolean(value)} onChange={include} />
      {Boolean(value) && fields}
    </fieldset>
  );
}

/** A list: checkboxes for choices, a line for each text, or else a field for each item. */
function ListField({ label, hint, schema, place, isRequired, value, onChange }: FieldProps & { hint: string }) {
  const item = plain(schema.items ?? {}, place.root);
  const usual = Array.isArray(schema.default) ? schema.default : [];
  const items = Array.isArray(value) ? value : usual;
  const change = (next: unknown[]) => onChange(next.length || usual.length ? next : undefined);
  // A field keeps what was typed, so all start afresh when a removal moves their values.
  const [removals, setRemovals] = useState(0);
  function remove(position: number) {
    change(items.toSpliced(position, 1));
    setRemovals(removals + 1);
  }
  if (item.choices && item.type !== "boolean") {
    return (
      <Group label={label} hint={hint}>
        {item.choices.map((choice, position) => (
          <Checkbox
            key={position}
            label={choice.label}
            value={items.includes(choice.value)}
            onChange={(isIn) => change(toggled(items, choice.value, isIn))}
          />
        ))}
      </Group>
    );
  }
  if (item.type === "string" && !item.format) {
    const lines = { label, hint: `${hint} One on each line.`, required: isRequired };
    return <LinesField {...lines} value={items as string[]} onChange={change} />;
  }
  return (
    <Group label={label} hint={hint}>
      {items.map((each, position) => (
        <div key={`${removals} ${position}`} className="row top list-item">
          <SchemaField
            label={`${label} ${position + 1}`}
            schema={item}
            place={below(place)}
            isRequired
            value={each}
            onChange={(edited) => change(items.with(position, edited))}
          />
          <IconButton icon={Trash2} label={`Remove ${label} ${position + 1}`} onClick={() => remove(position)} />
        </div>
      ))}
      {items.length < (schema.maxItems ?? Infinity) && (
        <AddButton label={`Add to ${label}`} onClick={() => change([...items, undefined])} />
      )}
    </Group>
  );
}
