import * as z from 'zod';
import { busEvent } from '../model/events.ts';
import { snapshotSchema } from './schema.ts';

/** By event type. They describe what is accepted, so they allow the fields that EventBridge and later releases add. */
export function eventSchemas(): [string, object][] {
  return busEvent.options.flatMap((schema): [string, object][] => {
    const type = schema.shape['detail-type'].value;
    if (type === 'site.patrol') return [];
    const whole =
      type === 'database.observed'
        ? schema.extend({ detail: schema.shape.detail.extend({ snapshot: snapshotSchema }) })
        : schema;
    return [
      [type, { title: `pgwhy ${type}, version 1`, ...z.toJSONSchema(whole, { io: 'input', reused: 'ref' }) }],
    ];
  });
}
