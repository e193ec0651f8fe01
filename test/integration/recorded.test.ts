// What the rig recorded from real operators, and what it proved. The expectations are model-labelled.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { casesIn, missesOf, reportOn } from '../harness/cases/cases.ts';
import { readProofs, RECORDED, RUNBOOKS, withMarks } from '../harness/rig/marks.ts';
import { OPERATORS } from '../harness/rig/operators/registry.ts';
import { stripBuildPaths } from '../harness/rig/strip.ts';

const cases = casesIn(RECORDED);
const entriesIn = (folder, recursive?) => readdirSync(folder, { withFileTypes: true, recursive });

test.each(cases)('$name', async (each) => {
  expect(missesOf(await reportOn(each), each.expected)).toEqual([]);
});

test('every recording has its expectation', () => {
  const folders = entriesIn(RECORDED).filter((entry) => entry.isDirectory());
  expect(folders.map(({ name }) => name).sort()).toEqual(cases.map(({ name }) => name).sort());
});

test('no recording has a build path in a stack trace', () => {
  const files = entriesIn(RECORDED, true)
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  const hasPath = (text) => stripBuildPaths(text) !== text;
  expect(files.filter((file) => hasPath(readFileSync(file, 'utf8')))).toEqual([]);
});

test('a proof is of a fault that the rig has, with a cause that the fault expects', () => {
  const causesOf = ({ operator, fault }) =>
    OPERATORS.find(({ name }) => name === operator)?.faults[fault]?.cause ?? [];
  const proofs = readProofs().filter(({ outcome }) => outcome === 'proven');
  expect(proofs).not.toEqual([]);
  expect(proofs.filter((proof) => !causesOf(proof).includes(proof.cause))).toEqual([]);
});

test('the runbooks mark the proven fixes and no others; `npm run rig -- mark` sees to it', () => {
  const page = readFileSync(RUNBOOKS, 'utf8');
  expect(page).toBe(withMarks(page, readProofs()));
});
