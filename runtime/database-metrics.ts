import type { Service } from './service.ts';

export const exportDatabaseMetrics: Service = () => Promise.resolve(() => undefined);
