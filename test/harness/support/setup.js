import { CONTROL_PLANE, DEPLOYMENT_TOOLS, findTools } from '../lab/binaries.js';

/** What each folder of suites needs, and the variable that tells them where it is. */
const NEEDS = [
  { tools: CONTROL_PLANE, variable: 'PGWHY_LAB_PATH', folders: ['e2e', 'deployment'] },
  { tools: DEPLOYMENT_TOOLS, variable: 'PGWHY_TOOLS_PATH', folders: ['deployment'] },
];

export default async function setup({ testPathPatterns: { patterns } }) {
  // Running only other suites should not set off a download.
  const named = patterns.map((pattern) => /unit|properties|integration|e2e|deployment/.exec(pattern)?.[0]);
  for (const { tools, variable, folders } of NEEDS) {
    if (named.length > 0 && named.every((folder) => folder && !folders.includes(folder))) {
      process.env[`${variable}_MISSING`] = `no pattern names test/${folders.join(' or test/')}`;
      continue;
    }
    try {
      process.env[variable] = await findTools(tools);
    } catch (error) {
      if (process.env.CI === 'true')
        throw new Error(`CI=true needs the lab: ${error.message}`, { cause: error });
      process.env[`${variable}_MISSING`] = error.message;
      return;
    }
  }
}
