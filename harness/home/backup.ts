import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { execa } from "execa";
import { RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { oneLine } from "../lib/text.ts";
import { Database, takeLock } from "../store/database.ts";
import { MIGRATIONS } from "../store/migrations/index.ts";
import { openState } from "../store/state.ts";
import { copyHistory } from "./backup-history.ts";
import { removeSecrets } from "./backup-secrets.ts";
import { claimHome, type Home, homeAt } from "./layout.ts";
import { Secrets } from "./secrets.ts";

const MARKER = "relaygent-backup";
/** The search index is rebuilt, and `run` belongs to the processes of one machine. */
const COPIED = ["config.yaml", "kb", "actions", "hooks", "files", "outbox", "logs"];
/** Checkpoints hold the project's untracked files, and so its local passwords. */
const SECRET = ["token", "secrets.json", "trees.git"];
const TAR_TIMEOUT_MS = 3_600_000;

/** Writes the whole home as one archive, and returns what it left out, a sentence each. The relay may be running. */
export async function backUp(home: Home, file: string, withSecrets: boolean): Promise<string[]> {
  if (existsSync(file)) throw new RelayError(`${file} already exists.`, "Name a new file.");
  if (!existsSync(dirname(file))) {
    throw new RelayError(`There is no folder ${dirname(file)}.`, "Create it, or name another.");
  }
  const stage = homeAt(mkdtempSync(join(home.root, ".backup-")));
  try {
    writeFileSync(join(stage.root, MARKER), "1\n");
    copyDatabase(home, stage);
    const leftOut = copyFiles(home, stage, withSecrets ? [...COPIED, ...SECRET] : COPIED);
    const secrets = withSecrets ? undefined : new Secrets(home.secrets, readText(home.token)?.trim() ?? "");
    if (secrets) leftOut.push(...removeSecrets(stage, secrets));
    if (secrets && existsSync(home.trees)) leftOut.push("The checkpoints are left out: they may hold passwords.");
    if (existsSync(join(home.kb, ".git"))) leftOut.push(...(await copyHistory(home.kb, stage, secrets)));
    writeFileSync(`${file}.part`, "", { mode: 0o600 });
    await tar("-czf", `${file}.part`, "-C", stage.root, ".");
    renameSync(`${file}.part`, file);
    return leftOut;
  } finally {
    for (const path of [stage.root, `${file}.part`]) rmSync(path, { recursive: true, force: true });
  }
}

/** Unpacks a backup as the home of `project`. Returns where what was there has been moved, if anything was. */
export async function restore(
  file: string,
  home: Home,
  project: string,
  replace: boolean,
): Promise<string | undefined> {
  if (!existsSync(file)) throw new RelayError(`There is no file ${file}.`);
  const occupied = existsSync(home.root) && readdirSync(home.root).length > 0;
  if (occupied && !replace) {
    throw new RelayError(`${home.root} is not empty.`, "Add --replace to move it aside and restore in its place.");
  }
  const lock = existsSync(home.run) ? takeLock(home.lock, 0) : null;
  if (lock === undefined) throw new RelayError("The relay is running.", "Run `relaygent stop` first.");
  mkdirSync(dirname(home.root), { recursive: true });
  const stage = homeAt(mkdtempSync(join(dirname(home.root), ".restore-")));
  try {
    await tar("-xzf", file, "--no-same-owner", "-C", stage.root);
    if (!existsSync(join(stage.root, MARKER))) throw new RelayError(`${file} is not a Relaygent backup.`);
    rmSync(join(stage.root, MARKER));
    new Database(stage.database, MIGRATIONS).close();
    chmodSync(stage.root, 0o700);
    const aside = occupied ? `${home.root}.before-${Date.now()}` : undefined;
    if (aside) {
      // A backup made without secrets does not take away the ones that are here.
      if (existsSync(home.secrets)) cpSync(home.secrets, stage.secrets, { force: false });
      if (existsSync(home.trees) && !existsSync(stage.trees)) cpSync(home.trees, stage.trees, { recursive: true });
      renameSync(home.root, aside);
      rmSync(homeAt(aside).claim, { force: true });
    }
    renameSync(stage.root, home.root);
    // Git knows the worktrees by their paths, and they may hold work that is nowhere else.
    for (const name of aside ? ["worktrees", "mesh"] : []) {
      if (existsSync(join(aside as string, name))) renameSync(join(aside as string, name), join(home.root, name));
    }
    claimHome(home, project);
    return aside;
  } finally {
    lock?.close();
    rmSync(stage.root, { recursive: true, force: true });
  }
}

function copyFiles(home: Home, stage: Home, names: string[]): string[] {
  const leftOut: string[] = [];
  for (const name of names.filter((each) => existsSync(join(home.root, each)))) {
    // The link alone would leave the notes out, and have the masking change the originals.
    const source = realpathSync(join(home.root, name));
    const filter = (path: string): boolean => {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      const inHome = join(name, relative(source, path));
      if (!stats || inHome === "kb/.git" || path.endsWith(".tmp")) return false;
      if (!stats.isFIFO() && !stats.isSocket()) return true;
      leftOut.push(`${inHome} is left out: it is not a plain file.`);
      return false;
    };
    cpSync(source, join(stage.root, name), { recursive: true, verbatimSymlinks: true, filter });
  }
  return leftOut;
}

function copyDatabase(home: Home, stage: Home): void {
  const source = openState(home);
  source.run("VACUUM INTO ?", stage.database);
  source.close();
  const copy = new Database(stage.database, MIGRATIONS);
  // The copy must never take the running sessions and jobs for its own.
  copy.run("UPDATE sessions SET token = '', closedAt = coalesce(closedAt, ?)", Date.now());
  copy.run(
    "UPDATE jobs SET endedAt = ?, outcome = 'running when the backup was made' WHERE endedAt IS NULL",
    Date.now(),
  );
  copy.exec("PRAGMA journal_mode = DELETE");
  copy.close();
}

async function tar(...args: string[]): Promise<void> {
  const { failed, stderr, shortMessage } = await execa("tar", args, { reject: false, timeout: TAR_TIMEOUT_MS });
  if (failed) throw new RelayError(`tar failed: ${oneLine(stderr || (shortMessage ?? ""), 300)}`);
}
