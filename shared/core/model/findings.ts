import type { Cause } from './causes.ts';
import type { Finding } from './diagnosis.ts';
import type { Incident } from './incident.ts';

type Findings = Pick<Incident, 'finding' | 'otherFindings'>;

export function findingsOf({ finding, otherFindings = [] }: Findings): Finding[] {
  return [finding, ...otherFindings];
}

export function causesOf(findings: Findings): Cause[] {
  return findingsOf(findings).map(({ cause }) => cause);
}
