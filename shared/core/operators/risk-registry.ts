// Apart from registry.ts, so that only `pgwhy check` loads this code. An operator without a line here is not checked.
export { cnpgRisks } from './cnpg/risks/adapter.ts';
export { zalandoRisks } from './zalando/risks/adapter.ts';
