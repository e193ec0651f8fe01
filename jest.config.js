export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '<rootDir>/test/harness/support/transform.js' },
  globalSetup: '<rootDir>/test/harness/support/setup.js',
  globalTeardown: '<rootDir>/test/harness/support/teardown.js',
  reporters: ['default', '<rootDir>/test/harness/support/skip-reporter.js'],
  // Lab suites mostly wait, and each has a control plane of about 550 MB.
  maxWorkers: 3,
  testTimeout: 120_000,
};
