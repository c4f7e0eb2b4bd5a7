/** The UI's one client for the server, and helpers for its errors. */

import { Client, Problem, Unreachable } from "@retinue/client";
import { baseUrl } from "../lib/base-url";
import { withoutConfigKeys } from "../lib/config-keys";
import { observable } from "../lib/observable";
import { withStableKeys } from "./idempotency";

export const isReachable = observable(true);
export const client = new Client(baseUrl, { patience: 8, onReachable: isReachable.set });
export const api = withStableKeys(client.api);

export const hasStatus = (error: unknown, ...statuses: number[]): error is Problem =>
  error instanceof Problem && statuses.includes(error.status);

/** Returns the text to show for an error: what went wrong, and what to do about it. */
export function errorMessage(error: unknown): string {
  if (error instanceof Unreachable) return "The server can't be reached. Check that it is running, and try again.";
  if (error instanceof Problem && error.code === "no_provider") {
    return "No model is set up yet. An admin can add one under Settings, Providers.";
  }
  if (error instanceof Problem && error.code === "blocked") return `Blocked: ${error.message}`;
  return withoutConfigKeys(error instanceof Error ? error.message : String(error));
}
