// Jira Cloud or Data Center, with its size limits, a workflow, and a search that lags.
import assert from 'node:assert';
import { atMost, startFront } from './front.ts';
import { spec, validator } from './specs.ts';

const TOKEN = 'jira-s3cr3t';
const EMAIL = 'pgwhy@example.com';
const checkAdf = validator(spec('adf/full.json'));
const status = (name, key) => ({ name, statusCategory: { key } });
const [TO_DO, DONE] = [status('To Do', 'new'), status('Done', 'done')];
const WORKFLOW = {
  new: [
    { id: '11', name: 'Start', to: status('In Progress', 'indeterminate') },
    { id: '21', name: "Won't do", to: status('Cancelled', 'done') },
    { id: '31', name: 'Resolve', to: DONE },
  ],
  done: [{ id: '41', name: 'Reopen', to: TO_DO }],
};

/** Set `now` to a fake clock, `lag` to how far search is behind it, and `required` to fields that a new issue needs. */
export async function startJira(edition = 'cloud') {
  const isCloud = edition === 'cloud';
  const credentials = isCloud ? `Basic ${btoa(`${EMAIL}:${TOKEN}`)}` : `Bearer ${TOKEN}`;
  const issues = new Map();
  const asText = (document) => (isCloud ? JSON.stringify(document) : document);
  let serial = 0;

  function checkText(document) {
    if (isCloud) checkAdf(document);
    else assert.equal(typeof document, 'string');
    atMost(32_767, 'a text', asText(document));
  }
  function checkFields({ summary = '', description, labels = [] }) {
    assert.match(summary, /^.{0,255}$/);
    if (description) checkText(description);
    for (const label of labels) assert.match(label, /^\S{1,255}$/);
  }

  function create({ fields }) {
    checkFields(fields);
    const missing = ['project', 'issuetype', 'summary', ...front.required].filter((name) => !fields[name]);
    if (missing.length > 0) return { status: 400, body: { errors: { [missing[0]]: 'It is required.' } } };
    const made = { id: String(++serial), key: `OPS-${serial}` };
    issues.set(made.id, { ...made, fields: { ...fields, status: TO_DO }, comments: [], madeAt: front.now() });
    return { status: 201, body: made };
  }

  function search(query) {
    const [, label, project] = /^labels = "([\w-]+)" AND project = "(\w+)"/.exec(query.get('jql'));
    assert(query.get('fields'), 'only ids come back without fields');
    const isFound = ({ fields, madeAt }) =>
      fields.labels.includes(label) && fields.project.key === project && front.now() - madeAt >= front.lag;
    return { body: { issues: [...issues.values()].filter(isFound) } };
  }

  function onIssue(issue, call, body) {
    const offered = WORKFLOW[issue.fields.status.statusCategory.key];
    switch (call) {
      case 'GET ':
        return { body: issue };
      case 'GET /transitions':
        return { body: { transitions: offered } };
      case 'GET /comment':
        return { body: { comments: issue.comments.toReversed() } };
      case 'PUT ':
        checkFields(body.fields);
        Object.assign(issue.fields, body.fields);
        return { status: 204 };
      case 'POST /transitions':
        Object.assign(issue.fields, body.fields, {
          status: offered.find(({ id }) => id === body.transition.id).to,
        });
        return { status: 204 };
      case 'POST /comment':
        checkText(body.body);
        issue.comments.push(body);
        return { status: 201 };
    }
    throw new Error('Jira has no such call');
  }

  const front = await startFront(({ method, path, query, headers, body }) => {
    if (headers.authorization !== credentials) return { status: 401 };
    const [, resource, id, rest = ''] = new RegExp(
      `^/rest/api/${isCloud ? 3 : 2}/(\\w+)(?:/(\\w+))?(.*)`,
    ).exec(path);
    if (resource === 'project') return { body: { issueTypes: [{ name: 'Task' }, { name: 'Bug' }] } };
    if (resource === 'search') return (id === 'jql') === isCloud ? search(query) : { status: 410 };
    if (!id) return create(body);
    return issues.has(id) ? onIssue(issues.get(id), `${method} ${rest}`, body) : { status: 404 };
  });

  const typed = (text) => (isCloud ? { type: 'doc', version: 1, content: [{ type: 'text', text }] } : text);
  return Object.assign(front, {
    now: Date.now,
    lag: 0,
    required: [],
    receiver: {
      type: 'jira',
      edition,
      url: front.url,
      token: 'env:TEST_JIRA',
      project: 'OPS',
      ...(isCloud && { email: EMAIL }),
    },
    env: { TEST_JIRA: TOKEN },
    person: {
      edit: (id, text) => (issues.get(id).fields.description = typed(text)),
      close: (id) => (issues.get(id).fields.status = DONE),
      remove: (id) => issues.delete(id),
      file: (fields) =>
        create({ fields: { project: { key: 'OPS' }, issuetype: { name: 'Task' }, labels: [], ...fields } }),
    },
    tickets: async () =>
      [...issues.values()].map(({ id, fields, comments }) => ({
        id,
        fields,
        title: fields.summary,
        text: asText(fields.description),
        isOpen: fields.status.statusCategory.key !== 'done',
        comments: comments.map(({ body }) => asText(body)),
      })),
  });
}
