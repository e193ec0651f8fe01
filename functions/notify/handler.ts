import type { Handler } from '../../shared/bus/handler.ts';
import type { Courier } from '../../shared/delivery/courier.ts';
import { deliveryHandler } from '../../shared/delivery/handler.ts';
import type { Exclusively } from '../../shared/store/lease.ts';

/** Keeps one chat, pager or webhook up to date with the stored incidents. */
export function notifyHandler(courier: Courier, exclusively: Exclusively): Handler {
  return deliveryHandler('notify', courier, exclusively);
}
