// Turns a container's log, in any mix of formats, into messages. One message may span several lines.
import type { ProgramLogs } from './dialect.ts';
import { fromJson } from './json.ts';
import { fromCsv, fromPostgres, type LogLine, type PostgresRecord } from './postgres.ts';
import { timeAtStart } from './times.ts';
import { isHarmless, weigh } from './weight.ts';

export type { LogLine };

const KUBELET_TIME = /^\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-][\d:]{2,5}) /;
const TIME = /^\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]{8,18}(?:Z| [A-Z]{3,4}(?= )| ?[+-][\d:]{2,5})? /;
const CSV_START = /^\d{4}-\d\d-\d\d [\d:.]{8,12} [\w+-]{1,6},/;
const CSV_END = /[,"],"[a-z][a-z_ -]{2,40}"(?:,\d{0,10},-?\d{1,20})?$/;
const JSON_END = /"(?:logging_pod|backend_type|query_id)": ?[^{]{1,300}\}$/;
const PIECE_LENGTH = 16 * 1024;
/** Python's logging, as barman and many start scripts use it. The comma before the milliseconds tells it. */
const PYTHON =
  /^\d{4}-\d\d-\d\d [\d:]{8},\d{3} (?:- [\w.]{1,40} - |\[\d{1,10}\] |[\w.]{1,40} )?(DEBUG|INFO|WARNING|ERROR|CRITICAL)(?::| -)? /;
const WAL_G = /^(DEBUG|INFO|WARNING|ERROR): \d{4}\/\d\d\/\d\d [\d:.]{8,15} /;
const WAL_E = /^wal_e\.[\w.]{1,60} {1,12}(DEBUG|INFO|WARNING|ERROR|CRITICAL) {1,8}MSG: /;
const KLOG = /^([IWEF])\d{4} [\d:.]{15} {1,8}\d{1,8} [\w.-]{1,60}:\d{1,6}\] /;
/** Whatever log_line_prefix is, PostgreSQL follows it with one of these and two spaces. */
const SEVERITY =
  /\b(DEBUG\d?|INFO|NOTICE|WARNING|ERROR|LOG|FATAL|PANIC|DETAIL|HINT|QUERY|CONTEXT|LOCATION|STATEMENT):( {1,2})/;
const LONGEST_PREFIX = 300;

/** What follows these is SQL or a key, for any number of lines. */
const OPENS_QUOTATION =
  /(?:Command|[Qq]uery) was: |^LINE \d|^(?:DETAIL|CONTEXT|QUERY|STATEMENT):|-----BEGIN /;
const PROGRAM_SPEAKS = /^(?:pg_\w{1,20}|initdb|postgres|psql): /;
const CONTINUES = /^(?:Expected to find it in the directory|but could not open file|caused by: |ErrorCode:)/;
/** Azure's SDK puts these between an error and its code. */
const FILLER = /^(?:RequestId:|Time:\d|Content: <)/;
const EXCEPTION = /^ {0,12}[\w.]{1,80}(?:Error|Exception): /;
/** Output that came as one entry stays one line if that is short enough to quote. */
const ONE_MESSAGE = 500;

export function parseLog(log: string, programs: ProgramLogs[]): LogLine[] {
  const reader = new Reader(programs);
  const raw = log.split('\n');
  const lines = withoutTornRecord(raw.map((line) => line.replace(KUBELET_TIME, '').trimEnd()));
  const stamps = raw.slice(raw.length - lines.length).map((line) => KUBELET_TIME.exec(line)?.[0]);
  lines.forEach((line, index) => reader.read(line, timeAtStart(stamps[index] ?? '')));
  return reader.end().filter(({ text }) => text && !isHarmless(text));
}

/** The end of a log can begin within a record, and so within a statement. */
export function withoutTornRecord(all: string[]): string[] {
  const lines = isTornLine(all[0] ?? '') ? all.slice(1) : all;
  const first = lines.findIndex((line) => CSV_START.test(line));
  return lines.slice(
    lines.slice(0, first < 0 ? undefined : first).findIndex((line) => CSV_END.test(line.slice(-200))) + 1,
  );
}

/** A container runtime stores a long line in pieces, and the kubelet counts each piece as a line of the tail. */
function isTornLine(line: string): boolean {
  if (line.trimStart().startsWith('{') || TIME.test(line) || SEVERITY.test(line.slice(0, LONGEST_PREFIX)))
    return false;
  return line.length >= PIECE_LENGTH || JSON_END.test(line.slice(-400));
}

class Reader {
  #lines: LogLine[] = [];
  /** A plain record of PostgreSQL's, which later lines may add to. */
  #record?: PostgresRecord & { time?: number };
  #time?: number;
  /** The lines of a CSV record whose quotes are still open. */
  #csv: string[] = [];
  #isQuoting = false;

  constructor(private readonly programs: ProgramLogs[]) {}

  /** `stamp` is the kubelet's time for the line, which needs no guess at a time zone. */
  read(line: string, stamp?: number): void {
    if (this.#csv.length > 0 || !line.trimStart().startsWith('{') || line.startsWith('\t')) {
      if (this.#csv.length === 0) this.#time = stamp ?? timeAtStart(line) ?? this.#time;
      this.#text(line);
      return;
    }
    const { output = '', line: message, time } = fromJson(line, this.programs);
    this.#time = stamp ?? time ?? this.#time;
    const parts = output.split('\n').map((part) => part.trimEnd());
    const isOneMessage =
      output.length <= ONE_MESSAGE &&
      !parts.some((part) => SEVERITY.test(part) || /^\s|^Traceback/.test(part));
    if (message) this.#isQuoting = false;
    for (const part of isOneMessage ? [parts.join(' ').trimEnd()] : parts) this.#text(part);
    if (message) this.#add(message);
  }

  end(): LogLine[] {
    this.#add(undefined);
    return this.#lines;
  }

  #text(line: string): void {
    if (CSV_START.test(line)) this.#csv = [];
    else if (this.#csv.length === 0) {
      this.#plain(line);
      return;
    }
    const wasOpen = this.#csv.length > 0;
    this.#csv.push(line);
    const togglesQuote = line.split('"').length % 2 === 0;
    if (wasOpen !== togglesQuote) return;
    this.#add(fromCsv(this.#csv.splice(0).join('\n')));
  }

  #plain(line: string): void {
    // Indented lines continue a statement, a stack trace or a listing.
    if (!line || FILLER.test(line) || (/^(?:\t| {2})/.test(line) && !EXCEPTION.test(line))) return;
    const levelled = PYTHON.exec(line) ?? WAL_G.exec(line) ?? WAL_E.exec(line) ?? KLOG.exec(line);
    if (levelled) {
      this.#levelled(levelled[1] ?? '', line.slice(levelled[0].length).trim());
      return;
    }
    const hasTime = TIME.test(line);
    if (hasTime || PROGRAM_SPEAKS.test(line)) this.#isQuoting = false;
    if (this.#isQuoting || this.#postgres(line, hasTime)) return;

    const text = line.replace(TIME, '').trim();
    const last = this.#record ? undefined : this.#lines.at(-1);
    if (last && CONTINUES.test(text)) last.text += ` ${text}`;
    else this.#add({ text, weight: weigh(text) });
    this.#isQuoting = OPENS_QUOTATION.test(text);
  }

  #levelled(level: string, message: string): void {
    this.#isQuoting = false;
    if (level === 'DEBUG') return;
    const [output] = this.programs.flatMap((program) => program.relayed?.(message) ?? []);
    if (output !== undefined) {
      this.#plain(output.slice(0, 4096).replace(PYTHON, ''));
      return;
    }
    const isError = /^(?:E|F|CRITICAL)/.test(level);
    this.#add({ text: isError ? `ERROR: ${message}` : message, weight: weigh(message, isError) });
    this.#isQuoting = OPENS_QUOTATION.test(message);
  }

  /** Takes the line if it is PostgreSQL's. */
  #postgres(line: string, hasTime: boolean): boolean {
    const found = SEVERITY.exec(line.slice(0, LONGEST_PREFIX));
    if (!found) return false;
    const [label, severity = '', gap] = found;
    const prefix = line.slice(0, found.index);
    // Other programs quote PostgreSQL after words of their own, and say ERROR or INFO with a single space.
    if (!hasTime && /[a-z]: |[a-z] [a-z]{1,20} /.test(prefix) && !/^\[\d/.test(prefix)) return false;
    if (gap === ' ' && /^(?:ERROR|WARNING|INFO|DEBUG)$/.test(severity)) return false;

    const text = line.slice(found.index + label.length);
    const record = this.#record;
    if (!/^(?:DETAIL|HINT|QUERY|CONTEXT|LOCATION|STATEMENT)$/.test(severity)) {
      this.#add(undefined);
      // With log_error_verbosity = verbose, the SQLSTATE comes first.
      const [code = '', sqlstate] = /^([0-9FHPX][0-9A-Z]{4}): /.exec(text) ?? [];
      this.#record = { severity, message: text.slice(code.length), sqlstate, time: this.#time };
    } else if (record && severity === 'DETAIL') record.detail = text;
    else if (record && severity === 'HINT') record.hint = text;
    else if (record) record.hasQuery ||= /^(?:STATEMENT|QUERY)$/.test(severity) || text.startsWith('PL/');
    // Only the server indents what follows. A client such as pg_restore passes it on as it is.
    else this.#isQuoting = !hasTime;
    return true;
  }

  #add(line: LogLine | undefined): void {
    const record = this.#record;
    this.#record = undefined;
    this.#push(record && fromPostgres(record), record?.time);
    this.#push(line, this.#time);
  }

  #push(line: LogLine | undefined, time: number | undefined): void {
    if (line) this.#lines.push({ ...withReason(line, this.#lines.at(-1)), time });
  }
}

/** PostgreSQL says what is wrong with an authentication rule in one record, and gives up in the next. */
function withReason(line: LogLine, previous: LogLine | undefined): LogLine {
  const isBare =
    /^FATAL: could not load \S{0,200}pg_(?:hba|ident)\.conf$|^LOG: \S.{0,200} was not reloaded$/.test(
      line.text,
    );
  return isBare &&
    previous?.text.startsWith('LOG: ') &&
    !/^LOG: (?:listening|starting|ending|received SIGHUP)/.test(previous.text)
    ? { ...line, text: `${line.text} (${previous.text.slice('LOG: '.length)})` }
    : line;
}
