/** An SDK for Alga's agent API, which Retinue serves too. */

export { AlgaClient, type AlgaClientOptions, type CoordinationTaskListResponse } from "./client.js";
export * from "./commands.js";
export { MessageDedup } from "./dedup.js";
export {
  AlgaAPIError,
  AlgaAuthError,
  AlgaConnectionError,
  AlgaError,
  isAuthError,
  isRetryableError,
  parseRetryAfterMs,
} from "./errors.js";
export type * from "./models.js";
export { type ErrHandler, SSEClient, type SSEOptions } from "./sse.js";
