import { findLab } from '../lab/binaries.js';

export default async function setup({ testPathPatterns }) {
  // Running only other suites should not set off a download.
  const { patterns } = testPathPatterns;
  if (patterns.length > 0 && patterns.every((pattern) => /unit|integration/.test(pattern))) return;
  try {
    process.env.PGWHY_LAB_PATH = await findLab();
  } catch (error) {
    if (process.env.CI === 'true')
      throw new Error(`CI=true needs the lab: ${error.message}`, { cause: error });
    process.env.PGWHY_LAB_MISSING = error.message;
  }
}
