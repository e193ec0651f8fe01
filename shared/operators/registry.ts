import type { OperatorName } from '../contracts/snapshot.ts';
import { cnpg } from './cnpg/adapter.ts';
import type { Adapter } from './model.ts';

export const adapters: Record<OperatorName, Adapter> = { cnpg };
