// Takes out of a recording what tells of the machine that made it.

/** A frame's place in a Go stack trace: after a tab, which in JSON is escaped. */
const FRAME = /(\t|\\t)(\/[^\s\\"]{1,500}\.(?:go|s):\d{1,9})/g;

/** A module's file keeps its module, as with `go build -trimpath`. Any other keeps its folder and name. */
function trimPath(path) {
  const [, inModule] = path.split('/pkg/mod/');
  return inModule ?? path.split('/').slice(-2).join('/');
}

export const stripBuildPaths = (text) => text.replace(FRAME, (_, tab, path) => tab + trimPath(path));

export const stripFolders = (text, folders) =>
  folders
    .toSorted((a, b) => b.length - a.length)
    .reduce((rest, folder) => rest.replaceAll(folder, '/rig'), text);

/** Drops the oldest lines of the longest log until all fit. */
export function fitLogs(logs, bytes) {
  const sizeOf = (lines) => lines.reduce((sum, line) => sum + line.length + 1, 0);
  const kept = Object.values(logs).map((lines) => [...lines]);
  while (sizeOf(kept.flat()) > Math.max(bytes, 0))
    kept.reduce((a, b) => (sizeOf(a) >= sizeOf(b) ? a : b)).shift();
  return Object.fromEntries(Object.keys(logs).map((name, index) => [name, kept[index]]));
}
