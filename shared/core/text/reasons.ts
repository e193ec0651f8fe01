// In `password: …`, what follows is a value in YAML and a reason in a chain of errors. Only its words can tell.

const OPENINGS = [
  // Kubernetes, about an object or a field
  String.raw`[a-z.]{3,60} \\{0,7}"[a-z0-9][a-z0-9.\\-]{0,260}" (?:not found|is forbidden|already exists)`,
  String.raw`(?:secret|configmap)s? (?:\S{1,253} )?(?:not found|does(?: not|n't)|is |has no)|(?:required|unsupported|duplicate) value`,
  String.raw`(?:wrong username|admission webhook|exceeded quota|the server|the object|etcdserver|unknown plugin)\b`,
  // Go, Python and the C library
  String.raw`(?:dial|read|write|proxyconnect) (?:tcp|udp|unix)|(?:open|read|stat|lstat|mkdir) /|(?:get|post|put|head) \\{0,7}"?http`,
  String.raw`(?:rpc|operation|api|internal|input/output|i/o) (?:error|timeout)|context (?:deadline|canceled)|(?:x509|tls|oauth2|net/http|googleapi):`,
  String.raw`connection (?:refused|reset|timed|to server|was)|(?:permission|access) denied|operation not|read-only file|is a directory`,
  String.raw`no (?:such|space|route|valid|free|target|backups?|credentials)\b|not (?:found|enough|authorized|set|a valid)|timed out|too many|out of memory`,
  String.raw`(?:disk quota|exit status|signal:|status code|an error|expected empty|ssl validation|certificate (?:has|verify|signed)|(?:token|key|bucket|file) (?:is|has|does|not)) `,
  // Any program
  String.raw`(?:failed|unable|cannot|can't|could not|couldn't|error|while|missing|invalid|unexpected|must|does not) [a-z]{1,30}\b`,
  String.raw`(?:error|fatal|panic|failed|forbidden|unauthorized|timeout|expired|EOF|[45]\d\d [a-z]{2,20})(?:[:,.]? |$)`,
];
const OPENING = new RegExp(OPENINGS.join('|'), 'iy');

/** The codes of cloud APIs and the classes of exceptions, such as AccessDenied and botocore.exceptions.ClientError. */
const CODE =
  /(?:[a-z.]{1,32}\.)?(?:(?:[A-Z][A-Za-z3]{1,50})?(?:Denied|Error|Err|Exception|Failed|Failure|NotFound|Mismatch|NotMatch|Malformed|Skewed|Disabled|Exceeded|Unavailable|Redirect)|(?:Invalid|Expired|NoSuch|Missing|Illegal)[A-Za-z]{0,30}(?:Token|Key|Id|Bucket|Region|Request|Argument|Info|Length|Constraint|Credentials|Signature)|NoCredentialProviders|Throttling|SlowDown|AADSTS\d{1,9}|invalid_(?:grant|client|request|token))(?:[:,.;)]?(?: |$)|\()|The [a-zA-Z]{1,30} /y;

export function isReason(text: string, index: number): boolean {
  return [OPENING, CODE].some((pattern) => {
    pattern.lastIndex = index;
    return pattern.test(text);
  });
}
