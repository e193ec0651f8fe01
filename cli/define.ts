// What the definitions of commands are made of.
import { InvalidArgumentError, Option, type Command } from 'commander';
import { parseAddress, parseDuration } from './options.ts';
import { parseSelector } from './selector.ts';

/** `load` gives a function of the options and the NAME argument, which returns the exit code. */
export type Runs = (
  command: Command,
  load: () => Promise<(options: never, name: never) => Promise<number>>,
) => void;

/** Adds some commands to the program. */
export type Definitions = (program: Command, runs: Runs) => void;

export const STATE_DIR = [
  '--state-dir <dir>',
  'where the state is kept (default: under ~/.local/state/pgwhy)',
] as const;

export const LISTEN = ['--listen <host:port>', 'serve /healthz, /readyz and /metrics', parseAddress] as const;

export function output(...formats: string[]): Option {
  return new Option('-o, --output <format>', formats.join(', ')).default('text').argParser((text) => {
    const format = text.replace(/^=/, '');
    if (!formats.includes(format)) throw new InvalidArgumentError(`(expected one of ${formats.join(', ')})`);
    return format;
  });
}

/** Lets a command take `-l`, and `--context` more than once. It reads them through contexts.ts and choose.ts. */
export function overFleet(command: Command): Command {
  return command
    .option(
      '-l, --selector <selector>',
      'only databases with these labels, such as team=payments',
      parseSelector,
    )
    .addHelpText('after', '\nRepeat --context to look at several clusters at once.');
}

export function isOverFleet({ options }: Command): boolean {
  return options.some(({ long }) => long === '--selector');
}

export function period(flag: string, description: string, usual: string): Option {
  return new Option(`${flag} <duration>`, description)
    .argParser(parseDuration)
    .default(parseDuration(usual), usual);
}
