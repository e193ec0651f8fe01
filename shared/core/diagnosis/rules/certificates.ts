import { DAY, timestamp } from '../../text/time.ts';
import type { DatabaseRule } from '../rule.ts';
import { step } from '../steps/spec.ts';

/** The operator renews its own certificates with seven days left, so one with less was passed over. */
const NOTICE = 6 * DAY;

export const certificateExpiring: DatabaseRule = (database) => {
  const { certificates, now, ref } = database;
  const [first] = certificates.toSorted(
    (a, b) => a.expiresAt - b.expiresAt || a.secret.localeCompare(b.secret),
  );
  if (!first || !database.hasServed) return undefined;
  const { secret, expiresAt } = first;
  const hasExpired = expiresAt <= now;
  return {
    cause: 'CertificateExpiring',
    object: { kind: 'Secret', name: secret },
    what: `the certificate in Secret ${secret} ${hasExpired ? 'has expired' : 'is about to expire'}`,
    evidence: [
      {
        source: `Status of ${ref.kind}/${ref.name}`,
        text: `${secret} is valid until ${timestamp(expiresAt)}`,
      },
    ],
    fix: [database.recipes.renewCertificate?.(secret, database) ?? step('change', 'Renew it at its issuer.')],
    since: expiresAt - NOTICE,
    grace: hasExpired ? 0 : undefined,
    until: expiresAt,
    background: true,
  };
};
