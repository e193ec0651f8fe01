// What a receiver has been told of an incident's causes. A headline is stored as `Health/Cause+Cause`.
import type { Cause } from '../core/model/causes.ts';
import type { Told } from '../core/model/delivery.ts';

export function headlineFor(health: string, causes: Cause[]): string {
  return `${health}/${causes.join('+')}`;
}

function parse(headline = ''): { health: string; causes: Cause[] } {
  const [health = '', causes] = headline.split('/');
  return { health, causes: (causes?.split('+') ?? []) as Cause[] };
}

export function toldCauses(told: Told | undefined): Cause[] {
  return parse(told?.headlines.at(-1)).causes;
}

/** Whether the headline calls for a message. While flapping, only a cause not yet sent with this health does. */
export function isNews(headline: string, { headlines }: Told, flapping: boolean): boolean {
  if (!flapping) return headline !== headlines.at(-1);
  const { health, causes } = parse(headline);
  const known = headlines.map(parse).flatMap((each) => (each.health === health ? each.causes : []));
  return causes.some((cause) => !known.includes(cause));
}
