#!/usr/bin/env node
// Picks the bundle to run. Compiling would be most of `diagnose -f`, so that has one of its own, with saved bytecode.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

function diagnosesFiles([command, ...args]: string[]): boolean {
  // After a flag, `-f` may be that flag's value.
  const isFlag = (arg: string, index: number): boolean =>
    /^(?:-f|--filename)$/.test(arg) && !args[index - 1]?.startsWith('-');
  return command === 'diagnose' && args.some(isFlag);
}

function runSaved(): Script {
  const [filename, bytecode] = [join(__dirname, 'saved.js'), join(__dirname, 'saved.bytecode')];
  // Another version of Node ignores the bytecode, and compiles the source.
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
  (script.runInThisContext() as (load: NodeJS.Require) => void)(require);
  return script;
}

/** For the build, which saves its bytecode. */
export const script = diagnosesFiles(process.argv.slice(2)) ? runSaved() : undefined;
if (!script) void import('./main.js');
