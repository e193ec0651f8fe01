import { openInMemory } from '../../shared/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/store/sqlite.ts';
import { describeLab } from '../support/e2e.ts';
import { recordContract } from '../support/record-contract.ts';

describeLab(
  'the records of conditions, on SQLite',
  (suite) =>
    recordContract(suite, 'lab', () => {
      const store = sqliteStore(openInMemory().sqlite);
      return { writer: store, owner: store };
    }),
  { controllers: false },
);
