/** The server's messages advise whoever edits its files. In the browser, they name the screens instead. */

const PROVIDERS = "under Settings, Providers";

/** Each piece of the server's advice, and what is shown in its place. */
export const REWORDED: [string | RegExp, string][] = [
  // Agents
  [/(There is no tool or toolset called \S+) in .*? or the config\./g, "$1. It may have been deleted."],
  ["List it under `agents`.", "List it under “Sub-agents”."],
  [/(?<=[Rr]aise )max_tokens|`max_tokens`/g, "“Most tokens in a reply”"],
  [" steps (max_iterations).", " steps. That is its “Most replies in one task”."],
  [" Add one under `tools`.", ""],
  // Providers and models
  [
    /Add it under `prices` in config\.yaml\.( An admin can set it under Settings, Providers instead\.)?/g,
    `An admin can set it ${PROVIDERS}.`,
  ],
  [
    /(?:Set \w+(?: or \w+)?, or add|\S+) (it|one) under `providers` in config\.yaml\./g,
    `An admin can add $1 ${PROVIDERS}.`,
  ],
  ["`retinue models` lists its models.", "Choose one from the list of models."],
  ["Set its `api` to responses.", `An admin can change its “Protocol” ${PROVIDERS}.`],
  ["both an api_key and a password in api_base", "both an “API key” and a password in its “Address”"],
  [/and took it with `[^`]*`\. Set that in the config\./g, "and took it in another form."],
  [" To stop this warning, add it to `drop_params`.", ""],
  [/, or change providers\.\S+\.local\.model\./g, "."],
  ["Set chat_template_file to a Jinja template that suits the model.", `An admin can choose another ${PROVIDERS}.`],
  [
    /Lower context_size, or choose a smaller model with: .*?FILE_OR_NAME/g,
    `An admin can choose a smaller one ${PROVIDERS}.`,
  ],
  // Addresses and secrets
  [
    /add (\S+) to server\.allowed_urls in config\.yaml(, or have an admin save it under allowed_urls in the server's settings)?/g,
    `an admin can add $1 to the private addresses ${PROVIDERS}`,
  ],
  [
    /\S+ keeps a stored secret only at the same address\. Send it again\./g,
    "a stored secret is sent only to the address that it was saved for. Type it again.",
  ],
  // What only the operator can set up
  ["set ca_bundle to that authority's PEM file", "the server's operator must add that authority"],
  [
    "Its operator can set mail_url in config.yaml.",
    "Give another kind of address, or ask its operator to set up mail.",
  ],
  [/Its operator can set \S+\.base_url in config\.yaml\./g, "Its operator can set one up."],
  ["The WAV files of audio.tts", "The speech service's files"],
  [/(Check audio\.transcription\.base_url|Set response_format to mp3)\./g, "Tell the server's operator."],
  ["The config needs dispatch.escalate_to and dispatch.notify.", "The server's operator can set one up."],
  [/ \((server\.tasks_per_user|dispatch\.max_pending)\)/g, ""],
];

/** Replaces advice about the config with where the same is done in the browser, or with whom to ask. */
export const withoutConfigKeys = (message: string) =>
  REWORDED.reduce(
    (text, [advice, shown]) => text.replaceAll(advice, shown),
    message.replace(/^Agent '[^']*': in (\w+), /, "$1: "),
  );
