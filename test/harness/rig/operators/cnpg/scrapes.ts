// What an instance tells without a login. Most of its series say nothing of a failure, and are dropped.
const SETTINGS =
  /name="(max_connections|superuser_reserved_connections|\w*wal_\w*size|autovacuum_freeze_max_age)"/;
const NOISE = /cnpg_pg_(stat_bgwriter|stat_user_|statio_|extensions|settings_setting)/;

const keep = (line) => /^(# TYPE )?cnpg_/.test(line) && (!NOISE.test(line) || SETTINGS.test(line));

export function scrapes({ metadata: { name, labels } }) {
  if (labels?.['cnpg.io/podRole'] !== 'instance') return [];
  return [
    { file: `metrics/${name}.prom`, path: `${name}:9187/proxy/metrics`, keep },
    { file: `status/${name}.json`, path: `https:${name}:8000/proxy/pg/status` },
  ];
}
