export { Pgwhy, type PgwhyProps } from './pgwhy.ts';
