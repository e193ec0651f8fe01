// The log functions, with the wordings of every operator at once.
import { excerpt as excerptWith } from '../../shared/logs/excerpt.ts';
import { recognise as recogniseWith } from '../../shared/logs/recognise.ts';
import { dialectOf } from '../../shared/logs/signatures.ts';
import { OPERATORS } from '../../shared/operators/operators.ts';

export const dialect = dialectOf(...OPERATORS.flatMap(({ conventions }) => conventions.logs.programs));
export const { signatures } = dialect;
export const excerpt = (log) => excerptWith(log, dialect);
export const recognise = (lines, during) => recogniseWith(lines, during, dialect);
