// How a fault shows without asking pgwhy. Each of these makes a fault's `shows`.
import { logOf, operatorPods } from './logs.ts';

export const inEvent = (pattern) => async (db) =>
  (await db.events()).some(({ message }) => pattern.test(message));

/** In the log of any pod in the database's namespace. */
export const inLog = (pattern) => async (db) => {
  for (const pod of await db.list('Pod')) {
    const lines = await logOf(pod, { container: pod.spec.containers[0].name, tailLines: 300 });
    if (lines.some((line) => pattern.test(line))) return true;
  }
  return false;
};

export const inOperatorLog = (pattern) => async (db) => {
  const [pod] = await operatorPods(db.operator);
  return (await logOf(pod, { tailLines: 1000 })).some(
    (line) => line.includes(db.namespace) && pattern.test(line),
  );
};

export const hasRestarted = (pod) => async (db) => (await db.containerStatus(pod)).restartCount > 0;

export const allOf =
  (...signs) =>
  async (db) =>
    (await Promise.all(signs.map((sign) => sign(db)))).every(Boolean);
