/** Write src/generated from the server's OpenAPI description. With --check, only fail if it is stale. */

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString, type OpenAPI3 } from "openapi-typescript";
import ts from "typescript";
import { python } from "./python.js";

interface Schema {
  properties?: Record<string, object>;
  required?: string[];
}
type Contents = { content?: Record<string, unknown> };
interface Operation {
  operationId: string;
  parameters?: { name: string }[];
  requestBody?: Contents;
  responses: Record<string, Contents>;
}
interface Description {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
  "x-omit-defaults": string[];
}

const HEADER = "// Generated from the server's OpenAPI description by `make web-types`. Don't edit.\n\n";
const EVENT = { $ref: "#/components/schemas/Event" };

function readDescription(): Description {
  const script = fileURLToPath(new URL("describe.py", import.meta.url));
  const text = execFileSync(python, [script], { encoding: "utf8", maxBuffer: 2 ** 26 });
  // That name and its title list every type of event, in a way that depends on Python's version.
  const everyEvent = /Page[_[](typing\.Union[_[])?retinue\.core\.events\.TaskQueued[^"]+/g;
  return JSON.parse(text.replace(everyEvent, "Page_StoredEvent_"));
}

/** Returns the names of the schemas that `start` refers to, at any depth. */
function referencedSchemas(start: unknown, schemas: Record<string, Schema>, found = new Set<string>()): Set<string> {
  for (const [, name = ""] of JSON.stringify(start).matchAll(/"#\/components\/schemas\/([^"]+)"/g)) {
    if (!found.has(name)) referencedSchemas(schemas[name], schemas, found.add(name));
  }
  return found;
}

function routeOf(method: string, path: string, operation: Operation): object {
  const { default: _, ...successes } = operation.responses;
  const types = Object.values(successes).flatMap((response) => Object.keys(response.content ?? {}));
  return {
    method: method.toUpperCase(),
    path,
    keyed: operation.parameters?.some((parameter) => parameter.name === "Idempotency-Key") || undefined,
    form: operation.requestBody?.content?.["multipart/form-data"] ? true : undefined,
    binary: (types.length > 0 && !types.includes("application/json")) || undefined,
    redirects: "303" in successes || undefined,
  };
}

const description = readDescription();
const { schemas } = description.components;
const operations: Operation[] = [];
const routes: string[] = [];
for (const [path, methods] of Object.entries(description.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    operation.operationId = operation.operationId.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    operations.push(operation);
    routes.push(`  ${operation.operationId}: ${JSON.stringify(routeOf(method, path, operation))},\n`);
  }
}

// A request may leave out a field that has a default, but an answer has it.
for (const name of referencedSchemas([EVENT, operations.map((operation) => operation.responses)], schemas)) {
  const schema = schemas[name];
  if (schema?.properties && !description["x-omit-defaults"].includes(name)) {
    const defaulted = Object.entries(schema.properties).filter(([, field]) => "default" in field);
    schema.required = [...(schema.required ?? []), ...defaulted.map(([field]) => field)];
  }
}
const used = referencedSchemas([EVENT, operations], schemas);
description.components.schemas = Object.fromEntries(Object.entries(schemas).filter(([name]) => used.has(name)));

const types = await openapiTS(description as unknown as OpenAPI3, {
  defaultNonNullable: false,
  emptyObjectsUnknown: true,
  transform: (schema) => (schema.format === "binary" ? ts.factory.createTypeReferenceNode("Blob") : undefined),
});
const files = {
  "schema.ts": astToString(types),
  "routes.ts": `export const routes = {\n${routes.join("")}} as const;\n`,
};
for (const [name, text] of Object.entries(files)) {
  const file = new URL(`../src/generated/${name}`, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, HEADER + text);
  } else if (!existsSync(file) || readFileSync(file, "utf8").replaceAll("\r\n", "\n") !== HEADER + text) {
    console.error(`web/client/src/generated/${name} is stale. Run \`make web-types\`, and commit the result.`);
    process.exitCode = 1;
  }
}
