import { messageOf } from '../../shared/core/text/plain.ts';

export interface Check {
  name: string;
  /** A warning means that pgwhy works, but less well, or that this caller cannot tell. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
}

/** `probe` returns what it found, or throws what is wrong. */
export async function check(
  name: string,
  probe: () => Promise<string> | string,
  onError: (error: unknown) => Check['status'] = () => 'failed',
): Promise<Check> {
  try {
    return { name, status: 'ok', detail: await probe() };
  } catch (error) {
    return { name, status: onError(error), detail: messageOf(error) };
  }
}
