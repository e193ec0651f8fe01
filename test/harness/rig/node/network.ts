// Each pod has a network namespace on one bridge.
import { shell } from '../processes.ts';
import { GATEWAY, SERVICE_RANGE } from '../state.ts';

// Without an address of its own, the bridge would change it as pods come and go.
export const createBridge = () =>
  shell(`ip link set lo up
    ip link add name pods address 02:00:00:00:00:01 up type bridge
    ip addr add ${GATEWAY}/16 dev pods
    ip route add local ${SERVICE_RANGE} dev lo`);

let serial = 0;

/** Makes a namespace that lives at the path `file`. */
export async function connect(file) {
  const number = serial++;
  const [ip, link] = [`10.244.${1 + Math.floor(number / 250)}.${2 + (number % 250)}`, `veth${number}`];
  await shell(
    `touch "$1"; unshare --net="$1" true
    ip link add name ${link} up master pods type veth peer name eth0 netns "$1"
    nsenter --net="$1" ip -batch - <<END
link set lo up
addr add ${ip}/16 dev eth0
link set eth0 up
route add default via ${GATEWAY}
END`,
    file,
  );
  return { ip, disconnect: () => shell(`ip link del ${link}; umount -l "$1"`, file) };
}
