export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '<rootDir>/test/harness/support/transform.js' },
  globalSetup: '<rootDir>/test/harness/support/setup.js',
  globalTeardown: '<rootDir>/test/harness/support/teardown.js',
  reporters: ['default', '<rootDir>/test/harness/support/skip-reporter.js'],
  // Each lab suite has a control plane of its own, and a third one at once starves the others on two cores.
  maxWorkers: 2,
  testTimeout: 120_000,
};
