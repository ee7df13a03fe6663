import { fork } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { memory } from 'capstan';
import { anthropicEndpoint, assertAppendOnly } from 'capstan/testing';
import { expect, onTestFinished } from 'vitest';
import { testCaps } from '../support/hosts.ts';

const WORKER = new URL('./processes-worker.ts', import.meta.url);

/** Seeded, so that every run makes the same choices; the operating system still decides their timing. */
function randomBelow(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

/** A conversation in which every turn changes the mode, saves a fact and uses the user's credentials. */
class Session {
  messages = [];
  turns = 0;
  /** The facts that the model has been told are saved. */
  acknowledged = new Set();
  endpoint = anthropicEndpoint({ replies: (request) => this.#reply(request) });

  constructor(index, users) {
    this.id = `session-${index}`;
    this.user = `person${index % users}x`;
  }

  get fact() {
    return `${this.user} said ${this.turns} in ${this.id}.`;
  }

  #reply({ body, text }) {
    expect(text.match(/Mode: \w+/g).at(-1)).toBe(`Mode: m${this.turns}`);
    const results = body.messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
    if (results.length === 2 * this.turns) {
      const calls = [
        { name: 'remember', input: { text: this.fact } },
        { name: 'sign_in', input: {} },
      ];
      return { reasoning: 'Worth keeping.', calls };
    }
    expect(JSON.stringify(results.slice(-2))).toMatch(/Saved as.*token-of-\w+ accepted/);
    this.acknowledged.add(this.fact);
    return `Answer ${this.turns}.`;
  }

  /** As in most applications, the history is saved when the turn ends, so a killed turn is asked again. */
  async takeTurn(replica) {
    const messages = [...this.messages, { role: 'user', content: `Question ${this.turns}` }];
    const added = await replica.serve(this, messages);
    if (!added) return;
    this.messages = [...messages, ...added];
    this.turns++;
  }
}

/** `serve` resolves to the turn's messages, or to nothing if the process was killed first. */
async function startReplica(database, { killAt = 0 } = {}) {
  const env = { ...process.env, NODE_COMPILE_CACHE: join(tmpdir(), 'capstan-compile-cache') };
  const child = fork(WORKER, [database, String(killAt)], { env, execArgv: ['--no-warnings'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = once(child, 'close').then(([code, signal]) =>
    expect({ code, signal }).toEqual({ code: null, signal: 'SIGKILL' }),
  );
  const turns = new Map();
  const answers = [];
  const problems = [];
  // Sending to a process that has just been killed fails, and `ended` tells of that.
  const send = (message) => child.send(message, () => {});

  async function answer({ session, url, init }) {
    const response = await turns.get(session).endpoint.fetch(url, init);
    send({ type: 'response', session, status: response.status, body: await response.text() });
  }

  child.on('message', (message) => {
    if (message.type === 'request')
      answers.push(answer(message).catch((error) => turns.get(message.session).reject(error)));
    if (message.type === 'warning') problems.push(message.warning);
    if (message.type === 'done' && message.error) turns.get(message.session).reject(new Error(message.error));
    else if (message.type === 'done') turns.get(message.session).resolve(message.added);
  });
  await Promise.race([once(child, 'message'), ended]);

  const replica = {
    alive: true,
    kill: () => child.kill('SIGKILL'),
    async serve({ id, user, endpoint, turns: turn }, messages) {
      turns.set(id, { endpoint, ...Promise.withResolvers() });
      send({ type: 'turn', session: id, user, messages, mode: `m${turn}` });
      const death = ended.then(() => Promise.all(answers)).then(() => undefined);
      const added = await Promise.race([turns.get(id).promise, death]);
      expect(problems).toEqual([]);
      replica.alive &&= added !== undefined;
      return added;
    },
  };
  return replica;
}

async function expectSound(sessions, store, { branches }) {
  const facts = memory();
  testCaps([facts], { store });
  for (const { user, endpoint, acknowledged, turns } of sessions) {
    expect(endpoint.requests.flatMap(({ refusal, error }) => refusal ?? error ?? [])).toEqual([]);
    assertAppendOnly(endpoint.requests, { branches });
    expect(new Set(endpoint.requests.flatMap(({ text }) => text.match(/person\d+x/g)))).toEqual(new Set([user]));
    const stored = (await facts.list({ user })).map(({ text }) => text);
    expect(acknowledged.size).toBe(turns);
    expect(stored).toEqual(expect.arrayContaining([...acknowledged]));
    expect(new Set(stored).size).toBe(stored.length);
  }
}

/** Four processes start together on an empty database, and each turn of 200 sessions goes to any of them. */
export async function serveInAnyOrder(database, openStore) {
  const random = randomBelow(8);
  const sessions = Array.from({ length: 200 }, (_, index) => new Session(index, 50));
  const replicas = await Promise.all(Array.from({ length: 4 }, () => startReplica(database)));
  const waiting = [...sessions];
  const client = async () => {
    while (waiting.length > 0) {
      const [session] = waiting.splice(random(waiting.length), 1);
      const replica = replicas[random(replicas.length)];
      await session.takeTurn(replica);
      expect(replica.alive).toBe(true);
      if (session.turns < 3) waiting.push(session);
    }
  };
  await Promise.all(Array.from({ length: 12 }, client));
  expect(sessions.map(({ endpoint }) => endpoint.requests.length)).toEqual(sessions.map(() => 6));
  await expectSound(sessions, openStore(), { branches: false });
}

/** Half of the processes die just before or after a write, and the others at a time that they cannot know. */
export async function surviveKills(database, openStore) {
  const random = randomBelow(8);
  const sessions = Array.from({ length: 12 }, (_, index) => new Session(index, 4));
  let kills = 0;
  const lane = async (own) => {
    while (kills < 100) {
      const timed = kills++ % 2 === 0;
      const replica = await startReplica(database, { killAt: timed ? 0 : 1 + random(40) });
      if (timed) setTimeout(replica.kill, random(150));
      const pair = [0, 1].map((half) => own[2 * random(own.length / 2) + half]);
      await Promise.all(
        pair.map(async (session) => {
          while (replica.alive) await session.takeTurn(replica);
        }),
      );
    }
  };
  await Promise.all([lane(sessions.slice(0, 6)), lane(sessions.slice(6))]);
  const survivor = await startReplica(database);
  for (const session of sessions) await session.takeTurn(survivor);
  expect(survivor.alive).toBe(true);
  const repeated = sessions.filter(({ endpoint, turns }) => endpoint.requests.length > 2 * turns);
  expect(repeated.length, 'sessions with a turn that was cut short').toBeGreaterThan(0);
  await expectSound(sessions, openStore(), { branches: true });
}
