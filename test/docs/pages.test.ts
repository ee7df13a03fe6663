import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

const paths = ['README.md', 'examples/README.md', ...readdirSync('docs').map((file) => join('docs', file))];
const pages = paths.filter((path) => path.endsWith('.md')).map((path) => ({ path, text: readFileSync(path, 'utf8') }));

function typeErrors(sources) {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, resolve('.'));
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (file) => sources.get(file) ?? readFile(file);
  const program = ts.createProgram([...sources.keys()], options, host);
  return [...sources.keys()]
    .flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)))
    .map(({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`);
}

test('the code in the docs compiles', () => {
  const blocks = pages.flatMap(({ path, text }) =>
    Array.from(text.matchAll(/^```ts\n(.*?)^```/gms), ([, code], at) => [resolve(`${path}.${at}.mts`), code]),
  );
  const wrong = [resolve('wrong.mts'), "import { memory } from 'capstan'; memory({ scope: 'nobody' });"];
  expect(blocks.length).toBeGreaterThan(20);
  expect(typeErrors(new Map([...blocks, wrong]))).toEqual([expect.stringContaining('wrong.mts')]);
});

const anchorsOf = (path) =>
  Array.from(readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .replaceAll(' ', '-'),
  );

test('links lead somewhere, and the README lists every page', () => {
  const broken = pages.flatMap(({ path, text }) =>
    Array.from(text.replace(/^```.*?^```/gms, '').matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)).flatMap(
      ([link, file, anchor]) => {
        const target = file ? join(dirname(path), file) : path;
        return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${path}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
  expect(
    pages
      .slice(2)
      .filter(({ path }) => !pages[0].text.includes(`(${path})`))
      .map(({ path }) => path),
  ).toEqual([]);
});
