import { siteEventPublisher } from '../../../forwarder/publisher.ts';
import { snapshotOf } from '../support/hosted.ts';

/** Opens an incident as a site's forwarder would, with no cluster behind it. It needs `incidents.settle: 0`. */
export async function reportCrash(stack, site) {
  const { events } = stack.clients(`pgwhy-site-${site}`);
  const send = ({ source: Source, 'detail-type': DetailType, detail }) =>
    events.putEvents({
      Entries: [{ EventBusName: 'pgwhy', Source, DetailType, Detail: JSON.stringify(detail) }],
    });
  const publisher = siteEventPublisher({ site, epoch: 1, namespaces: [], now: Date.now, send });
  await publisher.observed({ snapshot: snapshotOf('crashing', 0) });
}
