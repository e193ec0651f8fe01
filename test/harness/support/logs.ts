// The log functions, with the wordings of every operator at once.
import { excerpt as excerptWith } from '../../../shared/core/logs/excerpt.ts';
import { recognise as recogniseWith } from '../../../shared/core/logs/recognise.ts';
import { dialectOf } from '../../../shared/core/logs/signatures.ts';
import { OPERATORS } from '../../../shared/core/operators/operators.ts';

export const dialect = dialectOf(...OPERATORS.flatMap(({ conventions }) => conventions.logs.programs));
export const { signatures } = dialect;
export const excerpt = (log) => excerptWith(log, dialect);
export const recognise = (lines, during) => recogniseWith(lines, during, dialect);
