// `npm run score -- FOLDER...`: lists the cases that are diagnosed wrongly, and counts the rest.
import { casesIn, missesOf, reportOn } from './cases.ts';

for (const folder of process.argv.slice(2)) {
  const cases = casesIn(folder);
  let [right, falseAlarms] = [0, 0];
  for (const each of cases) {
    const misses = await reportOn(each).then(
      (report) => missesOf(report, each.expected),
      (error) => [error.message],
    );
    if (misses.length === 0) right++;
    else console.log(`  ${each.name}: ${misses.join('; ')}`);
    if (each.expected.cause.length === 0 && misses.some((miss) => miss.startsWith('cause'))) falseAlarms++;
  }
  console.log(`${folder}: ${right} of ${cases.length} right, ${falseAlarms} false alarms`);
}
