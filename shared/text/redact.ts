import { clip, plain } from './plain.ts';

const HIDDEN = '[redacted]';
const SECRET_NAME = String.raw`(?:password|passwd|passphrase|_secret|token|_key(?:_id)?|(?:secret|api|account|access|storage|private)-?key(?:id)?)`;
const VALUE = String.raw`(?:\\?"[^"]*"?|'(?:[^']|'')*'?|\S+)`;

const redactions: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*/g, HIDDEN],
  [/(:\/\/[^\s:/@]{0,256}:)\S{1,256}@(?!sha256:)/g, `$1${HIDDEN}@`],
  [
    /([?&](?:X-(?:Amz|Goog)-(?:Signature|Credential|Security-Token)|Signature|sig)=)[^\s&"']+/gi,
    `$1${HIDDEN}`,
  ],
  [/(hooks\.slack\.com\/)[^\s"']+/g, `$1${HIDDEN}`],
  [/\b(Bearer|Authorization: Basic) [\w.~+/=-]{8,}/gi, `$1 ${HIDDEN}`],
  [new RegExp(String.raw`(${SECRET_NAME}(?: ?= ?|\\?": ?|: ))${VALUE}`, 'gi'), `$1${HIDDEN}`],
  [/(\bpassword )(?:E?'|\$\w{0,30}\$).*/gi, `$1${HIDDEN}`],
  [/\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|xox[a-z]-[\w-]+|gh[pousr]_\w{20,}|eyJ[\w-]{8,}\.[\w.-]+)/g, HIDDEN],
  // PostgreSQL and its tools quote statements and rows after these words.
  [
    /(\b(?:STATEMENT|QUERY|statement|Command was|Query was|LINE \d+): |Failing row contains |\bKey (?=\()).*/g,
    `$1${HIDDEN}`,
  ],
  [/((?:invalid input (?:syntax|value) for [^:]{1,80}|COPY [^:]{1,200}): |at or near )".*/g, `$1${HIDDEN}`],
];

const MOST_PASSES = 5;

/** Text from a cluster, made safe to store and send. Applying it again changes nothing. */
export function redact(text: string, limit = 1024): string {
  // Cutting first bounds the work; cutting late enough keeps a secret that straddles the limit recognisable.
  let line = plain(text.slice(0, limit * 4));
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
