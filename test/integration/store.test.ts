import { openInMemory } from '../../shared/platform/store/sqlite-file.ts';
import { prune, sqliteStore } from '../../shared/platform/store/sqlite.ts';
import { storeContract } from '../harness/support/store-contract.ts';

const DAY = 86_400_000;

describe('the SQLite store', () => {
  storeContract(() => sqliteStore(openInMemory().sqlite));

  test('pruning drops old audit records and finished deliveries, and keeps what is open', async () => {
    const { sqlite } = openInMemory();
    const { audit, deliveries } = sqliteStore(sqlite);
    const now = Date.now() + 20 * DAY;
    for (const age of [1, 40]) {
      await audit.append({
        id: `${age}`,
        time: new Date(now - age * DAY).toISOString(),
        site: 's',
        actor: '',
        action: '',
        outcome: 'done',
        reason: '',
      });
    }
    for (const closed of [true, false])
      await deliveries.put(
        's',
        String(closed),
        {
          told: {
            isOpen: !closed,
            headlines: [],
            severity: 'warning',
            flapping: false,
            notes: [],
            count: 1,
            at: 0,
          },
        },
        0,
      );

    prune(sqlite, now, 30 * DAY);
    expect((await audit.query({})).map(({ id }) => id)).toEqual(['1']);
    expect([await deliveries.get('s', 'true'), await deliveries.get('s', 'false')]).toEqual([
      undefined,
      expect.anything(),
    ]);
  });
});
