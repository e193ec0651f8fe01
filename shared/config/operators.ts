// How each operator's objects are found.
import * as z from 'zod';

const label = z.string().regex(/^[A-Za-z0-9][\w./-]{0,316}$/, 'expected the name of a label');
const labels = z
  .record(label, z.string().regex(/^[\w.-]{1,63}$/, 'expected the value of a label'))
  .refine((all) => Object.keys(all).length > 0, 'expected at least one label');

const common = { enabled: z.boolean().default(true), operatorLabels: labels.optional() };

export const operators = z.strictObject({
  cnpg: z.strictObject(common).prefault({}),
  zalando: z
    .strictObject({
      ...common,
      clusterLabels: labels.default({ application: 'spilo' }),
      clusterNameLabel: label.default('cluster-name'),
      podRoleLabel: label.default('spilo-role'),
    })
    .prefault({}),
});
