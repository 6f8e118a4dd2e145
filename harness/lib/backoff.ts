/** How long to wait after so many failures in a row: twice as long each time, up to a limit. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** failures, longestMs);
}
