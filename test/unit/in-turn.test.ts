// Events trail conditions in a storm.
import { inTurn } from '../../runtime/in-turn.ts';

function recorder() {
  const calls = [];
  const record = async (event) => void calls.push(event);
  return [calls, ...inTurn(record, record)];
}

test('with no condition being written, an Event does not wait', async () => {
  const [calls, , writeEvent] = recorder();
  const written = writeEvent('event');
  expect(calls).toEqual(['event']);
  await written;
});

test('an Event lets later conditions go first, and is not lost', async () => {
  const [calls, writeCondition, writeEvent] = recorder();
  await Promise.all([writeCondition('first'), writeEvent('event'), writeCondition('second')]);
  expect(calls).toEqual(['first', 'second', 'event']);
});
