// The store on one DynamoDB table: `pk` is SITE#PARTITION and `sk` the key within it.
import { randomUUID } from 'node:crypto';
import {
  ConditionalCheckFailedException,
  DynamoDBClient,
  GetItemCommand,
  paginateQuery,
  PutItemCommand,
  type AttributeValue,
  type QueryCommandInput,
} from '@aws-sdk/client-dynamodb';
import type * as z from 'zod';
import { auditRecord } from '../../core/model/audit.ts';
import type { Summaries, SummaryKind } from '../../core/model/summaries.ts';
import { withoutOlderThan } from '../../core/reports/watched.ts';
import { decodeSummary, encodeSummary } from '../store/summary-format.ts';
import { KEEP_FINISHED, openTables, type TableKind } from '../store/tables.ts';
import type { AuditTrail, Store, SummaryStore, Table } from '../store/store.ts';
import { instant, SECOND } from '../../core/text/time.ts';
import { AwsError, clientSettings } from './clients.ts';
import { LISTING_INDEX, partitionKey, type Partition } from './names.ts';

type Item = Record<string, AttributeValue>;
/** The format of an item. A release reads every format up to its own. */
const FORMAT = 1;

export interface DynamoSettings {
  table: string;
  auditRetention: number;
}

export function dynamoStore({ table, auditRetention }: DynamoSettings): Store {
  const items = new Items(new DynamoDBClient(clientSettings()), table);
  return {
    ...openTables((name, kind) => versioned(items, name, kind)),
    audit: auditTrail(items, auditRetention),
  };
}

class Items {
  constructor(
    private readonly client: DynamoDBClient,
    private readonly table: string,
  ) {}

  async get(pk: string, sk: string): Promise<Item | undefined> {
    const command = new GetItemCommand({
      TableName: this.table,
      Key: { pk: { S: pk }, sk: { S: sk } },
      ConsistentRead: true,
    });
    return (await this.client.send(command).catch((error: unknown) => this.#fail(error))).Item;
  }

  /** Stores the item as the successor of `version`, unless another write came first. */
  async put(item: Item, version: number): Promise<boolean> {
    const writer = randomUUID();
    const isNew = { ConditionExpression: 'attribute_not_exists(pk)' };
    const isUnchanged = {
      ConditionExpression: 'version = :read',
      ExpressionAttributeValues: { ':read': { N: String(version) } },
    };
    try {
      await this.client.send(
        new PutItemCommand({
          TableName: this.table,
          Item: {
            ...item,
            format: { N: String(FORMAT) },
            version: { N: String(version + 1) },
            writer: { S: writer },
          },
          ...(version === 0 ? isNew : isUnchanged),
          ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
        }),
      );
      return true;
    } catch (error) {
      // When an answer is lost, the SDK's retry fails against our own first write.
      return error instanceof ConditionalCheckFailedException
        ? error.Item?.writer?.S === writer
        : this.#fail(error);
    }
  }

  async *query(input: Omit<QueryCommandInput, 'TableName'>): AsyncIterable<Item> {
    try {
      for await (const page of paginateQuery({ client: this.client }, { TableName: this.table, ...input }))
        yield* page.Items ?? [];
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): never {
    throw new AwsError(`use table ${this.table}`, error);
  }
}

function valueOf(item: Item): unknown {
  if (Number(item.format?.N) > FORMAT)
    throw new Error(`an item has format ${item.format?.N ?? ''}, which needs a newer pgwhy`);
  return JSON.parse(item.value?.S ?? '');
}

function decode<Value>(schema: z.ZodType<Value>, item: Item): Value {
  return schema.parse(valueOf(item));
}

/** DynamoDB goes on returning an expired item for days. */
function isExpired(item: Item): boolean {
  return Number(item.expiresAt?.N) * SECOND < Date.now();
}

function expiry(time: number): Item {
  return { expiresAt: { N: String(Math.ceil(time / SECOND)) } };
}

function padded(time: number): string {
  return String(Math.ceil(time)).padStart(16, '0');
}

function versioned<Value>(
  items: Items,
  partition: Partition,
  { schema, isFinished, needsAttention, dueAt }: TableKind<Value>,
): Table<Value> {
  async function* values(
    site: string,
    input: Omit<QueryCommandInput, 'TableName'>,
    bound?: string,
  ): AsyncIterable<Value> {
    const ExpressionAttributeValues = {
      ':pk': { S: partitionKey(site, partition) },
      ...(bound && { ':bound': { S: bound } }),
    };
    for await (const item of items.query({ ...input, ExpressionAttributeValues })) yield decode(schema, item);
  }
  return {
    async get(site, key) {
      const item = await items.get(partitionKey(site, partition), key);
      return item && { value: decode(schema, item), version: Number(item.version?.N) };
    },
    put(site, key, value, version) {
      const [pk, sk] = [{ S: partitionKey(site, partition) }, { S: key }];
      const listed = needsAttention(value) && {
        listedIn: pk,
        listedBy: dueAt ? { S: padded(dueAt(value) ?? 0) } : sk,
      };
      const expiring = isFinished(value) && expiry(Date.now() + KEEP_FINISHED);
      return items.put({ pk, sk, value: { S: JSON.stringify(value) }, ...listed, ...expiring }, version);
    },
    all(site, prefix) {
      const KeyConditionExpression = `pk = :pk${prefix ? ' AND begins_with(sk, :bound)' : ''}`;
      return values(site, { KeyConditionExpression, ConsistentRead: true }, prefix);
    },
    needingAttention(site, by) {
      const bound = dueAt && by !== undefined ? padded(by) : undefined;
      const KeyConditionExpression = `listedIn = :pk${bound ? ' AND listedBy <= :bound' : ''}`;
      return values(site, { IndexName: LISTING_INDEX, KeyConditionExpression }, bound);
    },
  };
}

function auditTrail(items: Items, retention: number): AuditTrail {
  const sortable = (time: number): string => new Date(time).toISOString();
  let appended = 0;
  return {
    summaries: summaryStore(items, retention),
    has: async (site, id) => (await items.get(partitionKey(site, 'audit'), id)) !== undefined,
    append(record) {
      const pk = { S: partitionKey(record.site, 'audit') };
      const time = instant(record.time);
      // Records of the same moment keep the order in which they arrived.
      const listedBy = { S: `${sortable(time)}#${Date.now()}#${String(appended++).padStart(9, '0')}` };
      return items.put(
        {
          pk,
          sk: { S: record.id },
          listedIn: pk,
          listedBy,
          value: { S: JSON.stringify(record) },
          ...expiry(time + retention),
        },
        0,
      );
    },
    async query({ site = '', namespace, name, id, since = 0, until, actions }) {
      if (until !== undefined && until <= since) return [];
      const records = [];
      const found = items.query({
        IndexName: LISTING_INDEX,
        KeyConditionExpression: 'listedIn = :pk AND listedBy BETWEEN :since AND :until',
        ExpressionAttributeValues: {
          ':pk': { S: partitionKey(site, 'audit') },
          ':since': { S: sortable(since) },
          ':until': { S: until === undefined ? '~' : sortable(until) },
        },
      });
      for await (const item of found) {
        if (isExpired(item)) continue;
        const record = decode(auditRecord, item);
        const { database, incidentId, digestId } = record;
        if (id && id !== incidentId && id !== digestId) continue;
        if (actions && !actions.includes(record.action)) continue;
        if ((!namespace || database?.namespace === namespace) && (!name || database?.name === name))
          records.push(record);
      }
      return records;
    },
  };
}

/** Summaries share the trail's partition, and so its grants. `!` sorts them before the time of any record. */
function summaryStore(items: Items, retention: number): SummaryStore {
  const keyOf = (kind: SummaryKind, key: string): string => `!${kind}#${key}`;
  return {
    async get(site, kind, key) {
      const item = await items.get(partitionKey(site, 'audit'), keyOf(kind, key));
      return item && { value: decodeSummary(kind, valueOf(item)), version: Number(item.version?.N) };
    },
    put(site, kind, key, value: Summaries[SummaryKind], version) {
      const [pk, sk] = [{ S: partitionKey(site, 'audit') }, { S: keyOf(kind, key) }];
      const kept = 'transitions' in value ? withoutOlderThan(value, Date.now() - retention) : value;
      const expiring = value.endedAt !== undefined && expiry(value.endedAt + retention);
      const item = {
        pk,
        sk,
        listedIn: pk,
        listedBy: sk,
        value: { S: encodeSummary(kind, kept) },
        ...expiring,
      };
      return items.put(item, version);
    },
    async list(site, kind, prefix = '') {
      const values: Summaries[typeof kind][] = [];
      const found = items.query({
        IndexName: LISTING_INDEX,
        KeyConditionExpression: 'listedIn = :pk AND begins_with(listedBy, :prefix)',
        ExpressionAttributeValues: {
          ':pk': { S: partitionKey(site, 'audit') },
          ':prefix': { S: keyOf(kind, prefix) },
        },
      });
      for await (const item of found) if (!isExpired(item)) values.push(decodeSummary(kind, valueOf(item)));
      return values;
    },
  };
}
