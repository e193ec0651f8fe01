// Object stores, in the words of barman-cloud and its SDKs, WAL-G and WAL-E.
import { anyOf, type Signature } from './signature.ts';

/** For words that any network client might say: they count only after something that names a store or its client. */
function ofStore(trouble: RegExp): RegExp {
  const client = String.raw`[Bb]arman[ -]cloud|cloud provider|Backup failed|Upload error|RequestError|[Ff]ailed to (?:upload|list|read|check)|wal[_-][eg]|boto|\.(?:amazonaws|googleapis)\.com|blob\.core`;
  return new RegExp(`(?:${client}).{0,400}(?:${trouble.source})`);
}

type Trouble = Pick<Signature, 'pattern' | 'unless' | 'meaning' | 'advice'>;

const troubles: Trouble[] = [
  {
    pattern: anyOf(
      /SSL validation failed for/,
      ofStore(/CERTIFICATE_VERIFY_FAILED|certificate verify failed|x509: |WRONG_VERSION_NUMBER|SSLError/),
    ),
    meaning: 'cannot set up TLS with the object store',
    advice:
      "Check the endpoint's scheme, host name and certificate, and supply its CA if that is a private one.",
  },
  {
    pattern:
      /AuthorizationHeaderMalformed|PermanentRedirect|IllegalLocationConstraint|BucketRegionError|MissingRegion|You must specify a region|\((?:301|InvalidRegion)\) when calling/,
    meaning: 'addresses its bucket in the wrong region',
    advice: "Set the bucket's own region, and an endpoint that belongs to it.",
  },
  {
    pattern: /\(NoSuchKey\) when calling the ListObjects/,
    meaning: 'cannot list its bucket, whose name the object store takes for that of an object',
    advice: "Give the endpoint without the bucket's name, which belongs in the destination path alone.",
  },
  {
    pattern: /RequestTimeTooSkewed/,
    meaning: "is refused by the object store because its node's clock is wrong",
    advice: 'Correct the clock of the node, or of the object store.',
  },
  {
    pattern:
      /XAmzContentSHA256Mismatch|\(MissingContentLength\)|x-amz-(?:content-sha256|checksum-\w{1,12})|aws-chunked/,
    meaning: 'sends checksums that the object store does not accept',
    advice:
      'Set AWS_REQUEST_CHECKSUM_CALCULATION and AWS_RESPONSE_CHECKSUM_VALIDATION to when_required where the archiver runs.',
  },
  {
    pattern: anyOf(
      /XMinio\w{0,12}(?:StorageFull|QuotaExceeded)|\((?:QuotaExceeded|InsufficientStorage|507)\) when calling/,
      ofStore(/[Ss]torage cap exceeded/),
    ),
    meaning: 'finds its bucket full',
    advice: "Raise the bucket's quota, or shorten the retention of backups. Delete no WAL from it by hand.",
  },
  {
    pattern: /Part number must be an integer between|EntityTooLarge|BlockCountExceedsLimit/,
    meaning: 'uploads more parts, or larger ones, than the object store takes',
    advice: "Set barman-cloud-backup's --min-chunk-size and --max-archive-size to fit the store's limits.",
  },
  {
    pattern: /InvalidObjectState|BlobArchived/,
    meaning: 'needs objects that have been moved to cold storage',
    advice: 'Bring the backup and its WAL back to a storage class that can be read.',
  },
  {
    pattern: anyOf(
      /environment variable contains NUL|Connection string (?:is either blank|missing required)/,
      ofStore(/Invalid header value|Incorrect padding|Invalid base64|is not a valid json file/),
    ),
    meaning: 'has malformed credentials for the object store',
    advice: "Store the credentials' Secret again: encoded once, with no line break or other stray byte.",
  },
  {
    pattern:
      /NoSuchBucket|ContainerNotFound|[Bb]ucket (?:\S{1,100} )?does(?: not|n't) exist|specified container does not exist|\(404\) when calling the HeadBucket/,
    meaning: 'uses a bucket that does not exist',
    advice: "Check the bucket's name and the endpoint.",
  },
  {
    pattern: anyOf(
      /Unable to locate credentials|Partial credentials found|NoCredentialProviders|Error when retrieving credentials/,
      /invalid: no credentials defined|missing (?:S3 credentials|access key ID|secret access key)/,
      /AssumeRoleWithWebIdentity|WebIdentityErr|failed to (?:refresh cached|retrieve) credentials/,
      /Credential(?:\.get_token)? (?:failed|authentication (?:failed|unavailable))|AADSTS\d/,
      /default credentials were not found|[Cc]ould not (?:automatically determine|find default) credentials|DefaultCredentialsError/,
    ),
    meaning: 'gets no credentials for the object store',
    advice: "Check the credentials' Secret, or the cloud identity that is bound to the pod's ServiceAccount.",
  },
  {
    pattern: anyOf(
      /InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|\(InvalidToken\)|invalid_grant/,
      /\bAuthenticationFailed|InvalidAuthenticationInfo|Server failed to authenticate the request/,
    ),
    meaning: 'has credentials that the object store rejects',
    advice: 'Check whether the key was rotated, has expired or was stored with a trailing line break.',
  },
  {
    pattern: anyOf(
      /\(40[13]\) when calling|AccessDenied|AllAccessDisabled|S3ResponseError: 40[13]/,
      /Authorization(?:Failure|PermissionMismatch)|request is not authorized to perform this operation/,
      /does not have storage\.\w{1,20}\.\w{1,20} access|googleapi: Error 40[13]|\b40[13] (?:GET|POST|PUT) https:\/\/storage\./,
      /Forbidden: Forbidden/,
      ofStore(/[Ss]tatus ?[Cc]ode(?:: |', )40[13]|Forbidden/),
    ),
    unless: /\bis forbidden: User/,
    meaning: 'is refused by the object store',
    advice: 'Check the credentials, and that they may list, read and write this bucket and path.',
  },
  {
    pattern: ofStore(/IncompleteRead|Connection broken|reading from response stream|ChunkedEncodingError/),
    meaning: 'loses its connection to the object store in the middle of a transfer',
    advice:
      'Raise the timeouts of the store and of any proxy before it, or copy the backup to a nearer store. A lower --max-archive-size makes the files of later backups smaller.',
  },
  {
    pattern: anyOf(
      /Could not connect to the endpoint URL|(?:Connect|Read) timeout on endpoint URL|Failed to connect to proxy URL/,
      /Connection was closed before we received a valid response|Invalid endpoint: /,
      ofStore(
        /Name or service not known|name resolution|Failed to resolve|no such host|dial tcp|Failed to establish a new connection|Max retries exceeded|[Cc]onnection (?:reset|aborted)|timed out/,
      ),
    ),
    // The archiver also talks to PostgreSQL, to its own manager and to Kubernetes.
    unless: /connect to postgres|connection to server|localhost:|\/apis?\/|rpc error: code = Unavailable/,
    meaning: 'cannot reach the object store',
    advice:
      "Check the endpoint's address, and that DNS, network policies and any proxy let the pod reach it.",
  },
  {
    pattern:
      /An error occurred \((?!404|NoSuchKey)[\w.]{1,60}\) when calling|Can't connect to cloud provider|RequestError: send request failed|googleapi: Error (?!404)| ErrorCode:(?!BlobNotFound)/,
    meaning: 'is refused by the object store or cannot reach it',
  },
];

const refusals = troubles.map((trouble): Signature => ({ cause: 'ObjectStoreAccessFailed', ...trouble }));

export const store: Signature[] = [
  {
    cause: 'ArchiveNotEmpty',
    pattern:
      /Expected empty archive|in WAL archive equal to or newer than|Unexpected file \S{1,200} found in WAL archive/,
    meaning: 'would archive WAL to a place that already holds some',
  },
  ...refusals,
];

/** A server runs on while archiving fails. The store keeps it from starting only if it waits for the store. */
export const storeAtStart = refusals.map((signature): Signature => ({
  ...signature,
  beside:
    /WAL restore exception|FATAL: could not restore file|ensuring all WAL files are archived|Clone failed|Failed to fetch backup|backup-list/,
  during: ['run'],
  circumstantial: true,
}));
