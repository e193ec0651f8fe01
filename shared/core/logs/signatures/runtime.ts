// What the container runtime or the kernel refuses, in the words of runc, crun, containerd, CRI-O and the kubelet.
import { anyOf, type Signature } from './signature.ts';

const RUNTIME = anyOf(
  /OCI runtime|runc (?:create|run|start) failed|\bcrun: |\w_linux\.go:\d|container create failed/,
  /failed to (?:create|start) (?:containerd|shim)|failed to generate (?:spec|container|sandbox|seccomp|apparmor)/,
  /(?:unable to start|starting) container process|Error response from daemon/,
);

/** For words that any program might say: they count only after something that names the runtime. */
function ofRuntime(trouble: RegExp): RegExp {
  return new RegExp(`(?:${RUNTIME.source}).{0,400}(?:${trouble.source})`);
}

/** The runtime passes these on. They are about memory, the image or a volume, or say only that the node is busy. */
const NO_REFUSAL =
  /OOM-killed|exec format error|input\/output error|stale (?:NFS )?file handle|transport endpoint|context (?:canceled|deadline)/i;

const denied = (row: Omit<Signature, 'cause'>): Signature => ({
  cause: 'RuntimeDenied',
  unless: NO_REFUSAL,
  ...row,
});

const FILTER_ADVICE =
  "Allow it in the pod's seccomp, AppArmor or SELinux profile. An old container runtime refuses system calls that it does not know: update it on the node.";

export const BAD_SYSTEM_CALL = {
  cause: 'RuntimeDenied',
  meaning: 'is killed for a system call that its seccomp profile forbids',
  advice: FILTER_ADVICE,
} as const;

export const NOT_EXECUTABLE = {
  cause: 'RuntimeDenied',
  meaning: 'is not allowed to run one of its programs',
  advice:
    "On the node, mount the kubelet's directory without noexec, and see whether SELinux or AppArmor denies the program. If neither does, run the pod with the user and group that its image was built for.",
} as const;

export const NOT_IN_IMAGE = {
  cause: 'ImageIncompatible',
  meaning: 'runs an image that lacks a program that it needs',
} as const;

export const NOT_STARTED = {
  cause: 'RuntimeDenied',
  meaning: "cannot be started by its node's container runtime",
  advice:
    "Mend what the runtime names, on the node or in the pod's security context. If only one node refuses, cordon it so that a new pod goes elsewhere.",
} as const;

/** These come first: the runtime uses the error numbers of a full or a closed volume for troubles of its own. */
export const runtime: Signature[] = [
  denied({
    pattern:
      /has runAsNonRoot and image (?:has non-numeric user|will run as root)|runAsUser breaks non-root policy|"root" execution of the PostgreSQL server|^(?:initdb|pg_\w{1,12}): (?:error: )?cannot be (?:run as|executed by) "?root/,
    meaning: 'must not run as root, and is given no numeric user that is not',
    advice: "Run the pod with the user and group IDs of the image's postgres user.",
  }),
  denied({
    pattern: anyOf(
      /(?:cannot|failed to|unable to) (?:load|init|apply|generate) (?:local )?(?:seccomp|apparmor)|apparmor profile not found|Cannot enforce AppArmor/,
      ofRuntime(/seccomp|[Aa]pp[Aa]rmor|[Ss][Ee][Ll]inux|process label|attr\/keycreate/),
    ),
    meaning: 'asks for a seccomp, AppArmor or SELinux profile that its node cannot apply',
    advice: "Install the profile on the node, or use the runtime's default one.",
  }),
  denied({
    pattern: ofRuntime(
      /chdir|setup user|set(?:res)?[ug]id|setgroups|unmapped [ug]id|apply (?:caps|bounding)/,
    ),
    meaning: 'has a user, a group or capabilities with which the container runtime cannot start it',
    advice:
      'Run the container as the user that its image was built for, or update the container runtime on the node.',
  }),
  denied({
    pattern: ofRuntime(/cgroup|rlimit|RLIMIT|keyring|session key|sysctl/),
    meaning: 'has a limit that its node cannot apply, or meets one of the node itself',
    advice: "Correct the limit that the runtime names, in the pod's resources or in the node's kernel.",
  }),
  {
    ...NOT_EXECUTABLE,
    pattern: anyOf(
      /\bexec:? "?[\w./-]{1,200}"?: (?:permission denied|operation not permitted)|": stat \S{1,200} permission denied/,
      /exec (?:user process caused|container process).{1,200}(?:[Pp]ermission denied|not permitted)|open executable: /,
      /failed to map segment from shared object|cannot apply additional memory protection/,
    ),
  },
  {
    ...NOT_IN_IMAGE,
    pattern: ofRuntime(/executable file (?:not found|`)|": stat \//),
  },
  {
    cause: 'VolumeMountFailed',
    pattern: ofRuntime(/\/volume(?:s|-subpaths)\//),
    unless: /not permitted|permission denied|read-only file system|not a directory/,
    meaning: 'has a volume that the container runtime cannot mount',
  },
  denied({ ...NOT_STARTED, pattern: RUNTIME }),
  {
    ...BAD_SYSTEM_CALL,
    pattern: /[Bb]ad system call|terminated by signal 31\b|exited with exit code 159\b|\bSIGSYS\b/,
  },
  denied({
    pattern: anyOf(
      /(?:could not (?:fork|set ?up io_uring|create (?:semaphores|shared memory segment))|popen failure|pthread_create failed)[^:]{0,60}: (?:Operation not permitted|Function not implemented|Permission denied)/,
      /could not open shared memory segment "[^"]{1,60}": (?:Permission denied|Read-only|Function not)/,
    ),
    meaning: 'is refused a system call that it needs',
    advice: FILTER_ADVICE,
  }),
  denied({
    pattern:
      /(?:fork|pthread_create)[^:]{0,60}: (?:retry: )?[Rr]esource temporarily unavailable|failed to create new OS thread|can't start new thread/,
    meaning: 'has reached its limit on processes',
    advice: "Raise the kubelet's podPidsLimit or the node's limit on processes, or lower max_connections.",
    circumstantial: true,
  }),
  denied({
    pattern: /Too many open files|insufficient file descriptors/i,
    meaning: 'has run out of file descriptors',
    advice: "Lower max_files_per_process, or raise the node's limits on open files and inotify instances.",
    circumstantial: true,
  }),
];

/** A path in the image or on a scratch volume, where no data is kept. */
export const OFF_THE_VOLUME =
  /[ "'‘](?!\S{0,200}\/pgdata\b)\/(?:tmp|run|var\/(?:run|tmp|log)|etc|usr|controller|\.\w{1,20}|home\/postgres\/[\w.]{1,40})(?:[/"'’:]|$)/;

export const closedRoot: Signature = {
  cause: 'RuntimeDenied',
  pattern:
    /(?:directory|file|mkdir|open|chmod|socket for address) .{1,300}: (?:permission denied|read-only file system)|\[Errno (?:13|30)\] [\w -]{1,30}: '\/|No usable temporary directory/i,
  unless: { test: (line) => !OFF_THE_VOLUME.test(line) },
  meaning: 'may not use a path outside its data volume',
  advice:
    'Run the pod with the user and group that its image was built for. If its root file system is read-only, mount an emptyDir at that path.',
  circumstantial: true,
};
