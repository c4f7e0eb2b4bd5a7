import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { it } from "node:test";
import { REWORDED, withoutConfigKeys } from "../src/lib/config-keys";

const PACKAGE = new URL("../../../src/retinue/", import.meta.url);
const REACH_THE_BROWSER =
  "automations catalog evals incidents knowledge memory models net runtime service toolkits tools";

/** The server's code without its docstrings and comments, and with each message on one line. */
const code = REACH_THE_BROWSER.split(" ")
  .map((folder) => new URL(`${folder}/`, PACKAGE))
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => new URL(name, folder)))
  .filter((file) => file.pathname.endsWith(".py") && !file.pathname.endsWith("/form_words.py"))
  .map((file) =>
    readFileSync(file, "utf8")
      .replace(/"""[\s\S]*?"""| # .*/g, "")
      .replace(/"\s*\n\s*f?"/g, ""),
  )
  .join("\n");

it("rewords only what the server still says", () => {
  assert.deepEqual(
    REWORDED.filter(([advice]) => code.replaceAll(advice, "") === code),
    [],
  );
});

it("leaves no message that sends a browser's user to the config file", () => {
  const left = withoutConfigKeys(code).split("\n");
  assert.deepEqual(
    left.filter((line) => /".* config\.yaml/.test(line)),
    [],
  );
});

it("keeps the rest of a message", () => {
  const worded = {
    "The price of a/b is not known. Add it under `prices` in config.yaml.":
      "The price of a/b is not known. An admin can set it under Settings, Providers.",
    "The providers are: lab. Set OPENAI_API_KEY, or add it under `providers` in config.yaml. If the slash…":
      "The providers are: lab. An admin can add it under Settings, Providers. If the slash…",
    "Raise max_tokens for longer ones.": "Raise “Most tokens in a reply” for longer ones.",
  };
  assert.deepEqual(Object.keys(worded).map(withoutConfigKeys), Object.values(worded));
});
