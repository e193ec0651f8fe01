import type { Service } from './service.ts';

export const serveButtons: Service = () => Promise.resolve(() => undefined);
