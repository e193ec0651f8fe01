import { operatorName, type OperatorName } from '../contracts/snapshot.ts';
import { cnpg } from './cnpg/adapter.ts';
import type { Adapter, OperatorSettings } from './model.ts';
import { zalando } from './zalando/adapter.ts';

export const adapters: Record<OperatorName, Adapter> = { cnpg, zalando };

export function enabledIn(settings: OperatorSettings): OperatorName[] {
  return operatorName.options.filter((operator) => settings[operator].enabled);
}
