import type { Handler } from '../../shared/platform/bus/handler.ts';
import type { Courier } from '../../shared/notify/courier.ts';
import { deliveryHandler } from '../../shared/notify/handler.ts';
import type { Exclusively } from '../../shared/platform/store/lease.ts';

/** Keeps one tracker's tickets up to date with the stored incidents. */
export function ticketsHandler(courier: Courier, exclusively: Exclusively): Handler {
  return deliveryHandler('tickets', courier, exclusively);
}
