// A silence that cannot be read is told in an Event, in either mode.
import { installKinds } from '../lab/crds.ts';
import { Database } from '../lab/database.ts';
import { eventually } from './wait.ts';
import * as zalando from './zalando.ts';

/** `start` has pgwhy watch the namespace of that name. */
export async function expectInvalidSilences(lab, namespace, start) {
  await installKinds(lab, 'postgresql');
  const service = await start();
  const { resource: cnpg } = await Database.serving(lab, namespace);
  const acid = await lab.api.create(zalando.postgresql(namespace, 'acid-pg'));
  const silence = (object, value) =>
    lab.api.patch(object, { metadata: { annotations: { 'pgwhy.io/silence-until': value } } });
  const expected = [];
  async function expectMore(place, value) {
    const message = `pgwhy.io/silence-until on the ${place} is "${value}", not a time such as 2026-11-02T10:00:00Z, and silences nothing`;
    expected.push(`Warning Cluster ${message}`, `Warning postgresql ${message}`);
    await eventually(async () => {
      const events = await lab.api.list('v1', 'Event', namespace, 'fieldSelector=reason=InvalidSilence');
      const told = events.map(
        ({ type, involvedObject, message }) => `${type} ${involvedObject.kind} ${message}`,
      );
      expect(told.sort()).toEqual(expected.sort());
    });
  }

  for (const value of ['2h', 'tomorrow']) {
    for (const database of [cnpg, acid]) await silence(database, value);
    await expectMore('database', value);
    for (const database of [cnpg, acid]) await lab.api.patch(database, { metadata: { labels: { value } } });
  }
  for (const database of [cnpg, acid]) await silence(database, '2026-11-02T10:00:00Z');
  await silence({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, '1d');
  await expectMore('namespace', '1d');
  await eventually(async () =>
    expect(
      (await service.history()).filter(({ reason }) => reason === 'Warning InvalidSilence'),
    ).toHaveLength(6),
  );
}
