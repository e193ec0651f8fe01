// Zips and gzipped files. Nothing is written to disk, and an entry is unpacked only when it is read.
import { crc32, createGunzip } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { UserError } from '../../shared/core/model/errors.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { drained, isHidden, partsOf, whole, type SavedFile } from './files.ts';
import type { Budget } from './limits.ts';

export async function unzipped(file: SavedFile, budget: Budget): Promise<SavedFile[]> {
  const files: SavedFile[] = [];
  try {
    const zip = await yauzl.fromBufferPromise(await whole(file));
    budget.spend('files', zip.entryCount, file.name);
    for await (const entry of zip.eachEntry()) {
      // The sizes can be trusted: yauzl stops an entry that outgrows its own.
      budget.spend('unpackedBytes', entry.uncompressedSize, file.name);
      if (entry.fileName.endsWith('/') || partsOf(entry.fileName.replace(/^\.\//, '')).some(isHidden))
        continue;
      if (entry.isEncrypted())
        throw new UserError(`${file.name} has a password; unpack it and pass the folder`);
      const name = `${file.name}/${entry.fileName}`;
      files.push({
        name,
        size: entry.uncompressedSize,
        isNamed: false,
        slice: (start, end) =>
          sliceOf(zip, entry, start, end).catch((error: unknown) => {
            throw broken(name, error);
          }),
      });
    }
  } catch (error) {
    throw broken(file.name, error);
  }
  return files;
}

async function sliceOf(zip: ZipFile, entry: Entry, start: number, end: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let [offset, checksum] = [0, 0];
  for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
    if (offset + chunk.length > start) chunks.push(chunk.subarray(Math.max(0, start - offset), end - offset));
    offset += chunk.length;
    if (offset >= end && end < entry.uncompressedSize) return Buffer.concat(chunks);
    checksum = crc32(chunk, checksum);
  }
  if (checksum !== entry.crc32) throw new Error('its checksum is wrong');
  return Buffer.concat(chunks);
}

export async function gunzipped(file: SavedFile, budget: Budget): Promise<SavedFile[]> {
  try {
    const stream = createGunzip({ chunkSize: 1 << 18 }).end(await whole(file));
    const unpacked = await drained(file.name.replace(/\.gz$/i, ''), stream);
    budget.spend('unpackedBytes', unpacked.size, file.name);
    return [{ ...unpacked, isNamed: file.isNamed }];
  } catch (error) {
    throw broken(file.name, error);
  }
}

function broken(name: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const message = messageOf(error);
  return new UserError(
    /end of central directory|unexpected (?:end of file|EOF)/i.test(message)
      ? `${name} is cut off: the archive has no end; copy or save it again`
      : `${name} is damaged: ${message}`,
  );
}
