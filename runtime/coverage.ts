import type { Service } from './service.ts';

export const recordCoverage: Service = () => Promise.resolve(() => undefined);
