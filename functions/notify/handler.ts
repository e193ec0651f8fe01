import type { Handler } from '../../shared/platform/bus/handler.ts';
import type { Notifier } from '../../shared/notify/notifier.ts';
import { deliveryHandler } from '../../shared/notify/handler.ts';
import type { Exclusively } from '../../shared/platform/store/lease.ts';

/** Keeps one chat, pager or webhook up to date with the stored incidents. */
export function notifyHandler(notifier: Notifier, exclusively: Exclusively): Handler {
  return deliveryHandler('notify', notifier, exclusively);
}
