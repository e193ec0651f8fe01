import { clip, plain } from './plain.ts';

const HIDDEN = '[redacted]';
const PASSWORD = String.raw`(?:password|passwd|passphrase|[_.-]pass|[_.-]pwd|\bpwd)(?!_encryption)(?:_\w{1,30})?`;
const KEY = String.raw`(?:_secret|clientsecret|token|_key(?:_id)?|(?:secret|api|account|access|storage|private|encryption)-?key(?:id)?|connection_?string|sharedaccesssignature)`;
/** An error's code, or the path of a file, can end in the name of a secret. What follows is then the reason. */
const REASON = String.raw`(?:The |no such file|permission denied|(?:Get|Post|Put) ")`;
const ASSIGNED = String.raw`(?: ?= ?|\\{0,3}["'] ?: ?)`;
/** In JSON that is itself quoted, the end of a value cannot be told from a quote within it. */
const VALUE = String.raw`(?:\\{1,3}["'].*|"(?:[^"\\]|\\.?)*"?|b?'(?:[^'\\]|\\.?|'')*'?|\S+)`;

const TOKEN =
  /\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|xox[a-z]-[\w-]+|gh[pousr]_\w{20,}|eyJ[\w-]{8}[\w.-]*|ya29\.[\w.-]+|AIza[\w-]{35}|SCRAM-SHA-256\$\S+|md5[0-9a-f]{32})/;

const keeping = `$1${HIDDEN}`;

const secrets: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*/g, HIDDEN],
  [/(:\/\/[^\s:/]{0,128}:)\S{1,256}@(?!sha256:)/g, `$1${HIDDEN}@`],
  [/(:\/\/)[\w-]{20,256}@(?![\w-]{1,63}\.(?:blob|dfs)\.)/g, `$1${HIDDEN}@`],
  [
    /((?:[?&,; ]|%26|\\u0026)(?:X-(?:Amz|Goog)-(?:Signature|Credential|Security-Token)|Signature|Credential|sig)(?:=|%3D))[^\s&"']+/gi,
    keeping,
  ],
  [/(<(?:AWSAccessKeyId|SignatureProvided|StringToSign|CanonicalRequest|Token-0)>).*/g, keeping],
  [/(hooks\.slack\.com\/)[^\s"']+/g, keeping],
  [/\b(Bearer |Authorization["']?: ["']?(?:Basic|SharedKey|AWS|Token) )[\w.~+/=:-]{8,}/gi, keeping],
  // A line of an environment listing has no quotes around a value with spaces.
  [/^((?:export )?[A-Z_]{0,60}(?:PASSWORD|PASSPHRASE|SECRET)[A-Z_]{0,30}=)[^"'].*/g, keeping],
  [new RegExp(String.raw`(${PASSWORD}(?:${ASSIGNED}|: ?(?!${REASON}| )))${VALUE}`, 'gi'), keeping],
  [
    new RegExp(String.raw`(${KEY}(?:${ASSIGNED}|: (?!${REASON}))|\bsecret${ASSIGNED})${VALUE}`, 'gi'),
    keeping,
  ],
  [new RegExp(String.raw`(--[a-z-]{0,30}(?:password|secret|token|-key)(?: |', ))${VALUE}`, 'g'), keeping],
  [/(\bpassword )(?:(?:E|U&)?'|\$\w{0,30}\$).*/gi, keeping],
  [new RegExp(TOKEN, 'g'), HIDDEN],
];

/** PostgreSQL and its tools quote statements and rows after these words, so the rest of the line goes. */
const quotations = [
  /(\b(?:STATEMENT|QUERY|DETAIL|CONTEXT|statement|Command was|[Qq]uery was|process was running|LINE \d{1,9}): ).*/g,
  /(Failing row contains |\bKey (?=\()|\bparameters: (?=\$)|not in name=value format: |archive command was: ).*/g,
  /((?:invalid input (?:syntax|value) for [^:]{1,80}|COPY [^:]{1,200}|out of range|malformed \w{1,12} literal): )".*/g,
  /(at or near |near token |\bvalue (?="[^"]{0,200}" (?:is out of range|for ")))".*/g,
  // A message of these classes is about a value, or was written by the user's own code.
  /(\bERROR: )(?=.{0,2400}\(SQLSTATE (?:22|P0)).*/g,
  /(\bpsycopg2?\.(?:errors\.(?:Raise|Invalid)\w{1,40}|DataError): ).*/g,
  /(\b(?:insert into(?= \S{1,130} ?(?:\(|values|select))|update(?= \S{1,130} set )|delete from(?= \S{1,130} where )) ).*/gi,
  /(\b(?:INSERT INTO|DELETE FROM|UPDATE(?= \S{1,130} SET )|SELECT(?= ['(*\d]| .{1,200} FROM )|(?:CREATE|ALTER) (?:ROLE|USER|TABLE|FUNCTION|SUBSCRIPTION|SERVER)(?! \S{1,64} error: )) ).*/g,
];

const redactions = [...secrets, ...quotations.map((pattern): [RegExp, string] => [pattern, keeping])];

const MOST_PASSES = 5;

/** Text from a cluster, made safe to store and send. Applying it again changes nothing. */
export function redact(text: string, limit = 1024): string {
  if (text.length <= limit && isHarmlessWord(text)) return text;
  // Cutting first bounds the work; cutting late enough keeps a secret that straddles the limit recognisable.
  let line = plain(head(text, limit * 4));
  // A replacement or a cut can itself complete a pattern.
  for (let pass = 0, before = ''; pass < MOST_PASSES && line !== before; pass++) {
    before = line;
    line = clip(
      redactions.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), line),
      limit,
    );
  }
  return line;
}

/** Most fields are names, UIDs and quantities. Every pattern but TOKEN needs a character that those lack. */
function isHarmlessWord(text: string): boolean {
  return !/[^\w.-]/.test(text) && !TOKEN.test(text);
}

/** Leaves out a word that the cut would tear: half a URL no longer shows where its password is. */
function head(text: string, length: number): string {
  if (text.length <= length) return text;
  const end = text.lastIndexOf(' ', length);
  return `${text.slice(0, end > 0 ? end : length)}…`;
}
