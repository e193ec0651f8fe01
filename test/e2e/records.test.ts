import { openInMemory } from '../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/platform/store/sqlite.ts';
import { describeLab } from '../harness/support/e2e.ts';
import { recordContract } from '../harness/support/record-contract.ts';

describeLab(
  'the records of conditions, on SQLite',
  (suite) =>
    recordContract(suite, 'lab', () => {
      const store = sqliteStore(openInMemory().sqlite);
      return { writer: store, owner: store };
    }),
  { controllers: false },
);
