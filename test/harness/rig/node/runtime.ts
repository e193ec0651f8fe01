// Stands in for the container runtime. A container's root is the machine's /usr, its image's files and its volumes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { childOf, quote } from '../processes.ts';
import { inMemory } from '../state.ts';
import { expand } from './references.ts';
import { hostsFile } from './services.ts';

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const ROOT_USER = { name: 'root', uid: 0, gid: 0, home: '/root' };

const usersOf = (image) => [ROOT_USER, ...(image.users ?? [])];
const write = (file, lines) => `printf '%s\\n' ${lines.map(quote).join(' ')} > ${file}`;

function rootScript(pod, spec, image) {
  const mounts = (spec.volumeMounts ?? []).toSorted((a, b) => a.mountPath.length - b.mountPath.length);
  const files = { ...image.files, '/etc/hosts': hostsFile(pod.namespace) };
  return [
    'exec 2>&1',
    `bind() {
      if [ -d "$1" ]; then mkdir -p ".$2"; else mkdir -p ".\${2%/*}"; [ -e ".$2" ] || : > ".$2"; fi
      mount -o "bind,$3" "$1" ".$2"
    }`,
    `mount -t tmpfs -o mode=755 root ${quote(inMemory('root'))}; cd ${quote(inMemory('root'))}`,
    'mkdir -p usr etc proc dev run root .old .usr/upper .usr/work; mkdir -m 1777 -p tmp dev/shm var/tmp',
    'mount -t overlay -o lowerdir=/usr,upperdir=.usr/upper,workdir=.usr/work usr usr; mount -t proc proc proc',
    'cp -a /bin /sbin /lib* .; cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/tty /dev/fd /dev/std* dev',
    'cp -a /etc/ld.so.cache etc; ln -s ../run var/run; bind /etc/alternatives /etc/alternatives ro',
    write(
      'etc/passwd',
      usersOf(image).map(({ name, uid, gid, home }) => `${name}:x:${uid}:${gid}::${home}:/bin/sh`),
    ),
    write(
      'etc/group',
      usersOf(image).map(({ name, gid }) => `${name}:x:${gid}:`),
    ),
    write('etc/nsswitch.conf', ['hosts: files']),
    `echo ${quote(pod.spec.hostname ?? pod.name)} > proc/sys/kernel/hostname`,
    ...Object.entries(files).map(([target, source]) => `bind ${quote(source)} ${quote(target)} ro`),
    ...(image.prepare ?? []),
    ...mounts.map(({ name, mountPath, subPath = '', readOnly }) => {
      const source = quote(join(pod.volumes.get(name), subPath));
      return `[ -e ${source} ] || mkdir -p -m 777 ${source}; bind ${source} ${quote(mountPath)} ${readOnly ? 'ro' : 'rw'}`;
    }),
    'pivot_root . .old; cd /; umount -l /.old',
    ...(spec.securityContext?.readOnlyRootFilesystem ? ['mount -o remount,bind,ro /'] : []),
    'exec "$@"',
  ].join('\n');
}

/** What goes before a command to run it as the container's user, in its environment. */
function asContainer(pod, spec, image, env) {
  const context = { ...pod.spec.securityContext, ...spec.securityContext };
  const uid = context.runAsUser ?? image.uid ?? 0;
  const user = usersOf(image).find((candidate) => candidate.uid === uid);
  const gid = context.runAsGroup ?? user?.gid ?? 0;
  const variables = Object.entries({ PATH, HOME: user?.home ?? '/', ...image.env, ...env });
  return [
    ...[
      'setpriv',
      `--reuid=${uid}`,
      `--regid=${gid}`,
      `--groups=${context.fsGroup ?? gid}`,
      '--no-new-privs',
    ],
    ...['env', '-i', `--chdir=${spec.workingDir ?? image.workingDir ?? '/'}`],
    ...variables.map(([name, value]) => `${name}=${value}`),
  ];
}

export const exitCode = ([code, signal]) => code ?? 128 + constants.signals[signal];

export function startProcess(pod, spec, image, env) {
  const prefix = asContainer(pod, spec, image, env);
  const command = [...(spec.command ?? image.entrypoint ?? []), ...(spec.args ?? [])];
  const child = spawn(
    'nsenter',
    [
      ...[
        `--net=${join(pod.folder, 'net')}`,
        'unshare',
        '--mount',
        '--pid',
        '--uts',
        '--ipc',
        '--kill-child',
      ],
      ...['sh', '-ec', rootScript(pod, spec, image), 'sh', ...prefix],
      ...command.map((word) => expand(word, env)),
    ],
    { env: { PATH }, stdio: ['ignore', 'pipe', 'pipe'] },
  );
  return {
    pid: child.pid,
    output: child.stdout,
    // When its child is killed, unshare fails to pass SIGKILL on to itself, complains and exits with 1.
    ended: Promise.all([once(child, 'close'), text(child.stderr)]).then(([ending, complaint]) =>
      complaint.includes('sigprocmask') ? 137 : exitCode(ending),
    ),
    signal(name) {
      const pid = name === 'SIGKILL' ? undefined : childOf(child.pid);
      if (pid) process.kill(pid, name);
      else child.kill('SIGKILL');
    },
    exec: (words, options?) =>
      spawn('nsenter', [`--target=${childOf(child.pid)}`, '--all', ...prefix, ...words], {
        env: { PATH },
        ...options,
      }),
  };
}
