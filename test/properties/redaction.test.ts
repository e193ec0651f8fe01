import fc from 'fast-check';
import { redact } from '../../shared/core/text/redact.ts';
import { nested, plantings, WITH_SPACES, WITHOUT_SPACES } from '../harness/support/secrets.ts';

describe('a secret', () => {
  test('is removed whatever its characters, and whatever secret stands beside it', () => {
    const secret = fc.stringMatching(/^[\w!#$%*+=?^~/.-]{0,12}$/).map((middle) => `hunter2${middle}hunter2`);
    const word = fc.stringMatching(/^\w{0,12}$/).map((middle) => `hunter2${middle}hunter2`);
    const planted = fc.oneof(
      fc
        .tuple(fc.constantFrom(...WITH_SPACES), secret)
        .map(([plant, text]) => plant(`my hunter2 ${text.replaceAll('=', '')}`)),
      fc.tuple(fc.constantFrom(...WITHOUT_SPACES), word).map(([plant, text]) => plant(text)),
    );
    fc.assert(
      fc.property(fc.array(planted, { minLength: 1, maxLength: 3 }), fc.nat(2), (texts, depth) => {
        expect(redact(nested(texts.join(' '), depth))).not.toContain('hunter2');
      }),
      { seed: 1, numRuns: 5000 },
    );
  });

  test('once removed, leaves nothing for a second pass to change', () => {
    const piece = fc.oneof(
      fc.constantFrom(...plantings('hunter2')),
      fc.constantFrom(
        ...' "\'\\:=,{}[]@',
        'password',
        'token: ',
        'value:',
        '[redacted]',
        'volume ',
        'failed to ',
      ),
    );
    fc.assert(
      fc.property(fc.array(piece), fc.integer({ min: 20, max: 400 }), (pieces, limit) => {
        const once = redact(pieces.join(''), limit);
        expect(redact(once, limit)).toBe(once);
      }),
      { seed: 2, numRuns: 10_000 },
    );
  });
});
