import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import pg from 'pg';

/** PostgreSQL refuses to run as root. */
const NOBODY = 65534;

function findBinaries() {
  if (process.env.POSTGRES_BIN) return process.env.POSTGRES_BIN;
  const onPath = (name) =>
    (process.env.PATH ?? '')
      .split(delimiter)
      .map((folder) => join(folder, name))
      .find(existsSync);
  const initdb = onPath('initdb');
  if (initdb) return dirname(realpathSync(initdb));
  const folder = onPath('pg_config') && execFileSync('pg_config', ['--bindir'], { encoding: 'utf8' }).trim();
  if (folder && existsSync(join(folder, 'initdb'))) return folder;
  throw new Error('These tests need PostgreSQL. Install it, or set POSTGRES_BIN to the folder that holds initdb.');
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a throw-away cluster on loopback. `remove()` ends the pools that it gave out and deletes it. */
export async function startPostgres() {
  const binaries = findBinaries();
  const folder = mkdtempSync(join(tmpdir(), 'capstan-postgres-'));
  const owner = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (owner.uid) chownSync(folder, owner.uid, owner.gid);
  const options = { ...owner, cwd: folder };
  const init = ['-D', 'data', '-U', 'capstan', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync'];
  execFileSync(join(binaries, 'initdb'), init, options);
  const port = await freePort();
  const urlOf = (database, user = 'capstan') => `postgres://${user}@127.0.0.1:${port}/${database}`;
  const pools = [];
  let server;
  let databases = 0;

  async function start() {
    // The tests kill processes, not the machine, so nothing needs to reach the disk.
    const settings = ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', '', '-c', 'fsync=off'];
    server = spawn(join(binaries, 'postgres'), settings, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    let log = '';
    await new Promise((resolve, reject) => {
      server.on('error', reject).on('exit', () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
      server.stderr.on('data', (chunk) => {
        log = (log + chunk).slice(-4_000);
        if (log.includes('ready to accept connections')) resolve();
      });
    });
  }

  /** A crash skips the shutdown checkpoint, so the next start replays the log. */
  async function stop({ crash = false } = {}) {
    if (server.exitCode !== null || server.signalCode !== null) return;
    server.kill(crash ? 'SIGQUIT' : 'SIGINT');
    await once(server, 'exit');
  }

  function pool(connectionString, settings = {}) {
    pools.push(new pg.Pool({ connectionString, ...settings }));
    return pools.at(-1);
  }

  await start();
  return {
    binaries,
    start,
    stop,
    pool,
    urlOf,
    /** The URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${++databases}`;
      const client = new pg.Client(urlOf('postgres'));
      await client.connect();
      await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
      return urlOf(name);
    },
    async remove() {
      // An ended pool's connections may still be closing when the server goes.
      await Promise.all(pools.map((each) => each.on('error', () => {}).end()));
      await stop();
      rmSync(folder, { recursive: true });
    },
  };
}
