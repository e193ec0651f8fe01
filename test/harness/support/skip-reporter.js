// Ends a run with the tests that were skipped, and why. With CI=true, a skipped test is a failure.
import { relative } from 'node:path';

const REASON = /\[skipped, because (.*?)\](?: |$)/s;

export default class SkipReporter {
  #error;

  constructor({ rootDir, testNamePattern }) {
    this.rootDir = rootDir;
    // Jest reports the tests that -t leaves out as skipped too.
    this.wanted = new RegExp(testNamePattern ?? '', 'i');
  }

  onRunComplete(_, { testResults: files }) {
    const byReason = {};
    for (const { testFilePath, testResults } of files) {
      for (const { status, fullName } of testResults) {
        if (['passed', 'failed'].includes(status) || !this.wanted.test(fullName)) continue;
        const counts = (byReason[REASON.exec(fullName)?.[1] ?? 'of a .skip, .only or .todo'] ??= {});
        const file = relative(this.rootDir, testFilePath);
        counts[file] = (counts[file] ?? 0) + 1;
      }
    }
    const lines = Object.entries(byReason).flatMap(([reason, counts]) => [
      `\nSkipped, because ${reason}:`,
      ...Object.entries(counts).map(([file, count]) => `  ${file} (${count})`),
    ]);
    if (lines.length > 0 && process.env.CI === 'true') {
      this.#error = new Error('With CI=true, a skipped test is a failure.');
      lines.push(this.#error.message);
    }
    // Jest prints its own summary after every reporter.
    if (lines.length > 0) process.once('exit', () => console.error(lines.join('\n')));
  }

  getLastError() {
    return this.#error;
  }
}
