"""Stands in for the entry point of the Spilo image: configures Patroni from the operator's variables, and keeps it running.

As in Spilo, the container outlives Patroni, and PostgreSQL logs to CSV files on the volume.
"""
import json
import os
import signal
import subprocess
import sys
import time

env = os.environ
CONFIG, CERTIFICATE, KEY = '/run/postgres.yml', '/run/server.crt', '/run/server.key'
RESTART_DELAY = 30


def merged(base, more):
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged(base[key], value)
        else:
            base[key] = value
    return base


def configuration():
    address = env['POD_IP']
    # Small enough for several databases on one machine.
    sizes = {'max_wal_size': '64MB', 'min_wal_size': '32MB', 'wal_keep_size': '32MB'}
    shared = {
        'ttl': 30,
        'loop_wait': 10,
        'retry_timeout': 10,
        'maximum_lag_on_failover': 32 * 2**20,
        'postgresql': {'use_pg_rewind': True, 'parameters': {'max_connections': 100, **sizes}},
    }
    logins = {
        role: {'username': env[f'PGUSER_{name}'], 'password': env[f'PGPASSWORD_{name}']}
        for role, name in [('superuser', 'SUPERUSER'), ('replication', 'STANDBY')]
    }
    own = {
        'scope': env['SCOPE'],
        'name': env['HOSTNAME'],
        'restapi': {'listen': '0.0.0.0:8008', 'connect_address': f'{address}:8008'},
        'kubernetes': {
            'namespace': env['POD_NAMESPACE'],
            'labels': json.loads(env['KUBERNETES_LABELS']),
            'scope_label': env['KUBERNETES_SCOPE_LABEL'],
            'role_label': env['KUBERNETES_ROLE_LABEL'],
            'leader_label_value': 'master',
            'standby_leader_label_value': 'master',
            'use_endpoints': 'KUBERNETES_USE_CONFIGMAPS' not in env,
            'pod_ip': address,
            'ports': [{'name': 'postgresql', 'port': 5432}],
        },
        # The operator makes every user a member of this role.
        'bootstrap': {'dcs': shared, 'post_init': 'psql -c "create role admin"'},
        'postgresql': {
            'listen': '0.0.0.0:5432',
            'connect_address': f'{address}:5432',
            'data_dir': env['PGDATA'],
            'pgpass': '/run/postgresql/pgpass',
            'use_unix_socket': True,
            'use_unix_socket_repl': True,
            'authentication': logins,
            'basebackup': {'checkpoint': 'fast'},
            'pg_hba': ['local all all trust', 'local replication all trust']
            + ['hostssl all all all md5', 'hostssl replication all all md5'],
            'parameters': {
                'shared_buffers': '32MB',
                'logging_collector': 'on',
                'log_destination': 'csvlog',
                'log_directory': '../pg_log',
                'log_filename': 'postgresql-%u.log',
                'ssl': 'on',
                'ssl_cert_file': CERTIFICATE,
                'ssl_key_file': KEY,
            },
        },
    }
    return merged(own, json.loads(env.get('SPILO_CONFIGURATION', '{}')))


def prepare():
    folders = [env['PGDATA'], f"{env['PGROOT']}/pg_log", '/run/postgresql']
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    os.chmod(env['PGDATA'], 0o700)
    request = 'openssl req -config /dev/null -x509 -nodes -subj /CN=rig -newkey ec -pkeyopt ec_paramgen_curve:P-256'
    subprocess.run([*request.split(), '-keyout', KEY, '-out', CERTIFICATE], check=True, capture_output=True)
    subprocess.run(['chown', 'postgres:postgres', env['PGROOT'], KEY, *folders], check=True)
    with open(CONFIG, 'w') as file:
        json.dump(configuration(), file)


def run_patroni():
    """Returns once Patroni has ended. Ends the container if that was asked for."""
    patroni = subprocess.Popen([sys.executable, '-m', 'patroni', CONFIG], user='postgres', group='postgres')

    def reap():
        # As the first process, this one also reaps PostgreSQL, which Patroni detaches and waits to see gone.
        while os.wait()[0] != patroni.pid:
            pass

    def stop(*_):
        patroni.terminate()
        reap()
        sys.exit()

    signal.signal(signal.SIGTERM, stop)
    reap()


prepare()
while True:
    run_patroni()
    time.sleep(RESTART_DELAY)
