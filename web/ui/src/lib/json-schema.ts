/** Reads a JSON Schema as far as a form needs it. The server does the validation. */

export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  properties?: Record<string, Schema>;
  required?: string[];
  writeOnly?: boolean;
  minimum?: number;
  maximum?: number;
}
export type Values = Record<string, unknown>;

export interface Choice {
  value: unknown;
  label: string;
}

/** A schema without its references and its `null` branch. */
export interface PlainSchema extends Schema {
  isNullable?: boolean;
  /** Set if it allows only these values. */
  choices?: Choice[];
}

/** How deep a form follows a schema, which may refer to itself. */
export const MAX_DEPTH = 6;

/** Simplifies a schema. `root` is the document that its references point into. */
export function plain(schema: Schema, root: Schema, depth = 0): PlainSchema {
  if (depth > MAX_DEPTH) return {};
  const inner = (each: Schema) => plain(each, root, depth + 1);
  const { $ref, anyOf, oneOf, ...own } = schema;
  const base = $ref ? referenced($ref, root) : own.allOf?.length === 1 ? own.allOf[0] : undefined;
  // The title of a definition names its class, and not the field.
  const merged = { ...(base && { ...inner(base), title: undefined }), ...union((anyOf ?? oneOf)?.map(inner)), ...own };
  const types = [merged.type ?? []].flat();
  const others = types.filter((type) => type !== "null");
  const type = others.length === 1 ? others[0] : merged.type;
  const values =
    "const" in own ? [own.const] : (own.enum ?? (own.type && type === "boolean" ? [true, false] : undefined));
  const isNullable = values ? values.includes(null) : false;
  return {
    ...merged,
    type,
    isNullable: merged.isNullable || isNullable || types.includes("null"),
    choices: values?.filter((value) => value !== null).map(choiceOf) ?? merged.choices,
  };
}

function referenced(pointer: string, root: Schema): Schema {
  const [document, ...path] = pointer.split("/");
  let found: unknown = document === "#" ? root : undefined;
  for (const key of path) found = (found as Values | undefined)?.[key.replaceAll("~1", "/").replaceAll("~0", "~")];
  return found ?? {};
}

/** Merges the branches of a union, if one field can stand for them all. */
function union(all: PlainSchema[] | undefined): PlainSchema {
  if (!all) return {};
  const branches = all.filter((branch) => branch.type !== "null");
  const isNullable = all.some((branch) => branch.isNullable);
  if (branches.length === 1) return { ...branches[0], isNullable };
  if (branches.every((branch) => branch.choices)) {
    const titled = (branch: PlainSchema) =>
      "const" in branch && branch.title ? { value: branch.const, label: branch.title } : (branch.choices ?? []);
    return { isNullable, choices: branches.flatMap(titled) };
  }
  // A decimal is a number or a text, and only the text keeps its digits.
  const isDecimal = branches.map((branch) => branch.type).join() === "number,string";
  return { isNullable, ...(isDecimal && { type: "string" }) };
}

export function choiceOf(value: unknown): Choice {
  if (typeof value === "boolean") return { value, label: value ? "Yes" : "No" };
  return { value, label: typeof value === "string" ? value : JSON.stringify(value) };
}

export const hasFields = (schema: Schema) =>
  schema.type === "object" && Object.keys(schema.properties ?? {}).length > 0;

/** The value that a required field has while it is empty. Undefined means that it must be filled in. */
export function emptyValue(schema: PlainSchema): unknown {
  if (schema.isNullable) return null;
  if (schema.default !== undefined) return schema.default;
  if (schema.type === "array" && !schema.minItems) return [];
  return hasFields(schema) ? {} : undefined;
}

/** Makes the value to send from what a form holds: each required field that is empty gets its `emptyValue`. */
function completed(given: Schema, held: unknown, root = given, depth = 0): unknown {
  const schema = plain(given, root);
  const value = held === undefined ? emptyValue(schema) : held;
  if (depth >= MAX_DEPTH || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => completed(schema.items ?? {}, item, root, depth + 1));
  const fields = new Map(Object.entries(value));
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    if (fields.has(name) || schema.required?.includes(name)) {
      fields.set(name, completed(field, fields.get(name), root, depth + 1));
    }
  }
  return Object.fromEntries(fields);
}

/** Whether a value holds a whole number that is too long for a browser to keep exact. */
export function hasRoundedNumber(value: unknown): boolean {
  if (typeof value === "number") return Number.isInteger(value) && !Number.isSafeInteger(value);
  return typeof value === "object" && value !== null && Object.values(value).some(hasRoundedNumber);
}

/** Returns the JSON value of a whole form. It throws rather than send other digits than were typed. */
export function formValue(schema: Schema, held: unknown): unknown {
  if (hasRoundedNumber(held)) throw new Error("A number here is too long for a browser to keep exact.");
  return completed(schema, held) ?? null;
}
