import { isUtf8 } from 'node:buffer';
import { createReadStream, readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { UserError } from '../../core/model/errors.ts';
import { messageOf } from '../../core/text/plain.ts';

export const NOT_UTF8 = 'is not text in UTF-8; save it as UTF-8';

export async function readText(path: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is larger than ${maxBytes >> 20} MiB`);
      chunks.push(chunk);
    }
    return decodeOrThrow(Buffer.concat(chunks));
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** `name` is what an error calls the file. */
export function readTextSync(path: string, name = path): string {
  try {
    return decodeOrThrow(readFileSync(path));
  } catch (error) {
    throw unreadable(name, error);
  }
}

export function unreadable(name: string, error: unknown): UserError {
  // Node's wording is "ENOENT: no such file or directory, open 'x'".
  return new UserError(`cannot read ${name}: ${messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*/, '$1')}`);
}

/** UTF-8, or the UTF-16 that a byte order mark names, as PowerShell writes it. An invalid byte becomes U+FFFD. */
export function decode(bytes: Buffer): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, '\n');
}

export function decodeOrThrow(bytes: Buffer): string {
  const text = decode(bytes);
  if (isGarbled(text, bytes)) throw new Error(`it ${NOT_UTF8}`);
  return text;
}

/** Another encoding leaves NULs or U+FFFD in the text. Valid UTF-8 may hold a U+FFFD of its own. */
export function isGarbled(text: string, bytes: Buffer): boolean {
  return text.includes('\0') || (text.includes('\uFFFD') && !isUtf8(bytes));
}
