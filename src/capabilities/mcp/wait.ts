/** Waits until `work` settles, `ms` pass or the signal aborts, and leaves no timer. Only an abort rejects. */
export async function waitFor(work: Promise<unknown> | undefined, ms: number, signal?: AbortSignal): Promise<void> {
  if (ms > 0 && !signal?.aborted) {
    const { promise, resolve } = Promise.withResolvers<unknown>();
    const timer = setTimeout(resolve, ms);
    signal?.addEventListener('abort', resolve);
    work?.then(resolve, resolve);
    await promise;
    clearTimeout(timer);
    signal?.removeEventListener('abort', resolve);
  }
  signal?.throwIfAborted();
}
