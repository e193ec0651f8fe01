import * as z from 'zod';
import { busEvent } from './events.ts';

/** By event type. They describe what is accepted, so they allow the fields that EventBridge and later releases add. */
export function eventSchemas(): [string, object][] {
  return busEvent.options.flatMap((schema): [string, object][] => {
    const type = schema.shape['detail-type'].value;
    if (type === 'site.patrol') return [];
    return [
      [
        type,
        { title: `pgwhy ${type}, version 1`, ...z.toJSONSchema(schema, { io: 'input', reused: 'ref' }) },
      ],
    ];
  });
}
