import { createHash } from "node:crypto";
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

const ENTRY = "main.cjs";
const NATIVE = "@photostructure/sqlite";

export const FOR_NODE = {
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 120,
  external: [NATIVE, "node-pty", "playwright-core", "bufferutil", "utf-8-validate"],
  loader: { ".md": "text" },
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
};

const FOR_BROWSER = {
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  jsx: "automatic",
  jsxImportSource: "preact",
  minify: true,
};

/**
 * Bundles the dashboard, the CLI, and all that the CLI loads on demand. The CLI is one CommonJS file, because Node's
 * loader for ES modules would cost every command half as much again as Node's own start.
 */
export async function bundle(root, outdir = join(root, "dist")) {
  const { build } = await import("esbuild");
  const { id, changed } = sourcesOf(root);
  const common = { absWorkingDir: root, write: false, define: { "process.env.RELAYGENT_BUILD": JSON.stringify(id) } };
  const filesOf = async (options) => (await build({ ...common, ...options })).outputFiles;
  const stamp = { path: join(outdir, "sources.json"), contents: Buffer.from(JSON.stringify(changed)) };
  const onDemand = {};
  const keepApart = ({ kind, path, resolveDir }) => {
    if (kind !== "dynamic-import") return undefined;
    const source = join(resolveDir, path);
    const name = relative(join(root, "harness"), source).replace(/\.ts$/, "").replaceAll("/", "-");
    onDemand[name] = source;
    return { path: `./${name}.js`, external: true };
  };
  const main = join(outdir, ENTRY);
  const plugins = [{ name: "on-demand", setup: (each) => each.onResolve({ filter: /^\./ }, keepApart) }];
  const asOneFile = { format: "cjs", splitting: false, banner: {}, plugins };
  const [cli] = await filesOf({ ...FOR_NODE, ...asOneFile, entryPoints: ["harness/cli/main.ts"], outfile: main });
  const rest = await filesOf({ ...FOR_NODE, entryPoints: onDemand, outdir });
  const entryPoints = { app: "harness/surfaces/web/main.tsx" };
  const dashboard = await filesOf({ ...FOR_BROWSER, entryPoints, outdir: join(outdir, "web") });

  mkdirSync(join(outdir, "web"), { recursive: true });
  // The entry comes last and whole, and old chunks stay: a running daemon may still load them.
  for (const { path, contents } of [...dashboard, ...rest, ...precompiled(cli.text, outdir), stamp]) {
    if (existsSync(path) && readFileSync(path).equals(contents)) continue;
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
  return main;
}

/**
 * What names a build, and when the folders of its source last changed. Git replaces a file that it updates, which
 * changes the folder, so `bin/relaygent` sees a pull without looking at each file.
 */
function sourcesOf(root) {
  const hash = createHash("sha256");
  const changed = {};
  const add = (path) => {
    const stats = statSync(join(root, path));
    if (stats.isDirectory() || path === "package.json") changed[path] = stats.mtimeMs;
    if (stats.isFile()) return void hash.update(path).update(readFileSync(join(root, path)));
    for (const name of readdirSync(join(root, path)).sort()) if (!name.startsWith(".")) add(`${path}/${name}`);
  };
  for (const path of ["package.json", "harness"]) add(path);
  return { id: hash.digest("hex").slice(0, 16), changed };
}

/**
 * The CLI, V8's compiled form of it, and an entry that runs the two: compiling is a tenth of a command's time.
 * V8 passes over a compiled form that another Node made, but not one of another source, so the name says which.
 */
function precompiled(cli, outdir) {
  const source = `(function (module, require, importFile) {${cli.replace(/\bimport\(/g, "importFile(")}\n})`;
  const name = `cli-${createHash("sha256").update(source).digest("hex").slice(0, 16)}`;
  setFlagsFromString("--no-lazy");
  const script = new Script(source);
  setFlagsFromString("--lazy");
  const entry = `const { readFileSync } = require("node:fs");
const [filename, cachedData] = [__dirname + "/${name}.js", readFileSync(__dirname + "/${name}.v8")];
const script = new (require("node:vm").Script)(readFileSync(filename, "utf8"), { filename, cachedData });
script.runInThisContext()(module, require, (file) => import(file));
`;
  const files = { [`${name}.js`]: source, [`${name}.v8`]: script.createCachedData(), [ENTRY]: entry };
  return Object.entries(files).map(([file, content]) => ({ path: join(outdir, file), contents: Buffer.from(content) }));
}

/** Bundles into the installation, or into the user's cache where the installation cannot be written. */
export async function bundleOnce(root) {
  if (isWritable(root)) return bundle(root);
  const installation = `${root} ${statSync(join(root, "package.json")).ctimeMs} ${statSync(join(root, "harness")).ctimeMs}`;
  const name = createHash("sha256").update(installation).digest("hex").slice(0, 16);
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "relaygent", name);
  if (existsSync(join(cache, ENTRY))) return join(cache, ENTRY);
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, "package.json"), '{ "type": "module" }');
  const [modules] = createRequire(import.meta.url)
    .resolve(NATIVE)
    .split(`/${NATIVE}/`);
  if (!existsSync(join(cache, "node_modules"))) symlinkSync(modules, join(cache, "node_modules"));
  return bundle(root, cache);
}

/** After a pull. Where the new source cannot be bundled yet, the old bundle runs, so that `stop` and `status` still do. */
export async function bundleAgain(root) {
  try {
    const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    for (const [name, wanted] of Object.entries(dependencies)) {
      const file = join(root, "node_modules", name, "package.json");
      if (!existsSync(file) || JSON.parse(readFileSync(file, "utf8")).version !== wanted) {
        throw new Error(`it needs ${name} ${wanted}`);
      }
    }
    return await bundleOnce(root);
  } catch (error) {
    const why = error.message.split("\n")[0].replace(/:$/, "");
    console.error(`This is the earlier build: the source has changed, but ${why}. Run \`npm run bundle\` in ${root}`);
    return join(root, "dist", ENTRY);
  }
}

function isWritable(folder) {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
