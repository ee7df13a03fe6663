import { importPeer } from '../../util/import-peer.ts';

const load = <MODULE>(entry: () => Promise<MODULE>) => importPeer('mcp()', '@modelcontextprotocol/client', entry);

export const loadClient = () => load(() => import('@modelcontextprotocol/client'));

/** This validator interprets a schema. The default one compiles a server's schema into code. */
export const loadValidator = () => load(() => import('@modelcontextprotocol/client/validators/cf-worker'));

// Hidden from bundlers: it needs child processes, and would fail every build for a runtime without them.
const STDIO = '@modelcontextprotocol/client/stdio';

export const loadStdio = () =>
  load<typeof import('@modelcontextprotocol/client/stdio')>(
    () => import(/* webpackIgnore: true */ /* @vite-ignore */ STDIO),
  );
