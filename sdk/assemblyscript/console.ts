import { fd_write } from "./wasi_snapshot_preview1";

const STANDARD_ERROR = 2;

/** Writes a line to the plugin's log. */
export function log(line: string): void {
  const bytes = String.UTF8.encode(`${line}\n`);
  const part = memory.data(12, 4);
  store<usize>(part, changetype<usize>(bytes));
  store<i32>(part, bytes.byteLength, 4);
  fd_write(STANDARD_ERROR, part, 1, part + 8);
}

/** The reason why the call in hand failed. */
export let failure: ArrayBuffer | null = null;

/**
 * Refuses the config, or rejects this one record and undoes all that it did, once the plugin's function returns.
 * The first message counts. A setting or a field that is not as asked fails too, and reads as zero.
 * Throwing does the same at once, with a stack trace, and is slower.
 */
export function fail(message: string): void {
  if (!failed()) failure = String.UTF8.encode(message);
}

export function failed(): bool {
  return changetype<usize>(failure) !== 0;
}

export function forgetFailure(): void {
  failure = null;
}
