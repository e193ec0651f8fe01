import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan';
export type Paint = (style: Style, text: string) => string;

/** Colour only on a terminal, and never against NO_COLOR. */
export function painterFor(stream: NodeJS.WriteStream): Paint {
  const isColourful = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (style, text) => (isColourful ? styleText(style, text, { validateStream: false }) : text);
}
