/** Where pgwhy reports on itself. Messages must hold no secret. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}
