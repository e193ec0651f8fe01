// `npm run test:unit`. The suites share one process and its modules: loading the schemas into a new sandbox for each
// file costs more than most suites do. So a unit suite must put back any global that it changes.
import config from './jest.config.js';

export default {
  roots: ['<rootDir>/test/unit'],
  testMatch: config.testMatch,
  reporters: config.reporters,
  runner: 'jest-light-runner',
  maxWorkers: 1,
};
