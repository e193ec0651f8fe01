import { clip, plain } from './plain.ts';
import { isName, keyedSecrets } from './secret-keys.ts';
import { urlPasswords } from './secret-urls.ts';
import { HIDDEN, hide } from './secret-values.ts';

/** Known by their shape. A prefix alone is not enough where a Kubernetes name could have it, as in `xoxb-prod`. */
const TOKEN =
  /\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}(?:[ :,][\w/+]{40}(?: [\w/+=]{100,4096})?)?|xox[a-z]-(?=\d{9}|[a-z\d-]{0,80}[A-Z])[\w-]+|gh[pousr]_\w{20,}|eyJ[\w-]{8}[\w.-]*|ya29\.(?=[a-z\d.-]{0,80}[A-Z_])[\w.-]+|AIza[\w-]{35}|SCRAM-SHA-256\$\S+|md5[0-9a-f]{32}(?!-\w))/;
const TOKENS = new RegExp(TOKEN, 'g');

// In each pattern below, the first group stays and the rest of the match goes.

const openEnded = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*/g,
  /(<(?:AWSAccessKeyId|SignatureProvided|StringToSign|CanonicalRequest|Token-0)>).*/g,
  /((?<![\w-])password )\$\w{0,30}\$.*/gi,
  // A line of an environment listing has no quotes around a value with spaces.
  /^((?:export )?[A-Z_]{0,60}(?:PASSWORD|PASSPHRASE|SECRET)[A-Z_]{0,30}=)[^"'].*/g,
];

const credentials = [
  /(:\/\/|:\\{1,3}\/\\{1,3}\/)[\w-]{20,256}(?=@(?![\w-]{1,63}\.(?:blob|dfs)\.))/g,
  /(%3A%2F%2F[\w.-]{0,128}%3A)[\w.%+~-]{1,256}(?=%40)/gi,
  /((?:(?<![\w.-])|%26|%3F|\\u0026)(?:X-(?:Amz|Goog)-(?:Signature|Credential|Security-Token)|Signature|Credential|sig)(?:=|%3D|\\u003d))[^\s&"']+/gi,
  /(hooks\.slack\.com\\{0,7}\/)[^\s"']+/g,
  /((?<![\w/-])Bearer )(?!authentication|authorization)[\w.~+/=:-]{8,}/gi,
  /(\bBasic )(?=[A-Za-z\d+/]{1,64}[A-Z\d=])[A-Za-z\d+/=]{8,}/g,
];

/** PostgreSQL and its tools quote statements and rows after these words, so the rest of the line goes. */
const quotations = [
  /((?<![\w/-])(?:STATEMENT|QUERY|DETAIL|CONTEXT|statement|Command was|[Qq]uery was|process was running|LINE \d{1,9}): ).*/g,
  /(Failing row contains |\bKey (?=\()|\bparameters: (?=\$)|not in name=value format: |archive command was: ).*/g,
  /((?:invalid input (?:syntax|value) for [^:]{1,80}|COPY [^:]{1,200}|out of range|malformed \w{1,12} literal): )".*/g,
  /(at or near |near token |\bvalue (?="[^"]{0,200}" (?:is out of range|for ")))".*/g,
  // A message of these classes is about a value, or was written by the user's own code.
  /(\bERROR: )(?=.{0,2400}\(SQLSTATE (?:22|P0)).*/g,
  /(\bpsycopg2?\.(?:errors\.(?:Raise|Invalid)\w{1,40}|DataError): ).*/g,
  /(\b(?:insert into(?= \S{1,130} ?(?:\(|values|select))|update(?= \S{1,130} set )|delete from(?= \S{1,130} where )) ).*/gi,
  /(\b(?:INSERT INTO|DELETE FROM|UPDATE(?= \S{1,130} SET )|SELECT(?= ['(*\d]| .{1,200} FROM )|(?:CREATE|ALTER) (?:ROLE|USER|TABLE|FUNCTION|SUBSCRIPTION|SERVER)(?! \S{1,64} error: )) ).*/g,
];

const MOST_PASSES = 5;

/** Text from a cluster, made safe to store and send. Applying it again changes nothing. */
export function redact(text: string, limit = 1024): string {
  if (text.length <= limit && isHarmlessWord(text)) return text;
  // Cutting first bounds the work; cutting late enough keeps a secret that straddles the limit recognisable.
  let line = plain(head(text, limit * 4));
  // A replacement or a cut can itself complete a pattern.
  for (let pass = 0, before = ''; pass < MOST_PASSES && line !== before; pass++) {
    before = line;
    line = clip(withoutSecrets(line), limit);
  }
  return line;
}

function withoutSecrets(text: string): string {
  // What takes the rest of the line goes first, before a shorter match can remove the words that announce it.
  let line = [...quotations, ...openEnded].reduce(keepingLead, text);
  line = hide(line, urlPasswords(line));
  line = hide(line, keyedSecrets(line));
  return credentials
    .reduce(keepingLead, line)
    .replace(TOKENS, (token: string, index: number, whole: string) =>
      isName(whole, index, token) ? token : HIDDEN,
    );
}

function keepingLead(text: string, pattern: RegExp): string {
  return text.replace(pattern, `$1${HIDDEN}`);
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
