export { cnpg } from './cnpg/operator.ts';
export { zalando } from './zalando/operator.ts';
