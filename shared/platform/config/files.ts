import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { UserError } from '../../core/model/errors.ts';
import { messageOf } from '../../core/text/plain.ts';

export async function readText(path: string, maxBytes: number): Promise<string> {
  return readStream(createReadStream(path), path, maxBytes);
}

export async function readStream(stream: Readable, name: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is larger than ${maxBytes >> 20} MiB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(name, error);
  }
  return decode(Buffer.concat(chunks));
}

export function unreadable(name: string, error: unknown): UserError {
  // Node's wording is "ENOENT: no such file or directory, open 'x'".
  return new UserError(`cannot read ${name}: ${messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*/, '$1')}`);
}

/** Windows PowerShell redirects output as UTF-16, and Notepad adds a byte order mark. */
export function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const isLittleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  return new TextDecoder(isLittleEndian ? 'utf-16le' : isBigEndian ? 'utf-16be' : 'utf-8')
    .decode(bytes)
    .replace(/\r\n?/g, '\n');
}
