import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline/promises";
import { bundle } from "./bundle.js";

export const root = dirname(import.meta.dirname);

/** The real peers of the tests, as Debian has them: a program or a file, and its package. Linux compiles node-pty. */
const PEERS =
  process.platform !== "linux"
    ? {}
    : {
        make: "make",
        "g++": "g++",
        python3: "python3",
        ps: "procps",
        chromium: "chromium",
        bwrap: "bubblewrap",
        socat: "socat",
        zsh: "zsh",
        fish: "fish",
        gh: "gh",
        openssl: "openssl",
        irssi: "irssi",
        weechat: "weechat-curses",
        "/usr/sbin/nats-server": "nats-server",
        Xvfb: "xvfb",
        xkbcomp: "x11-xkb-utils",
        "lua5.4": "lua5.4",
        openbox: "openbox",
        xev: "x11-utils",
        zenity: "zenity",
        xdotool: "xdotool",
        scrot: "scrot",
        wmctrl: "wmctrl",
        "dbus-daemon": "dbus",
        "/usr/libexec/at-spi-bus-launcher": "at-spi2-core",
        "/usr/lib/dovecot/imap": "dovecot-imapd",
        "espeak-ng": "espeak-ng",
        opusenc: "opus-tools",
        sox: "sox",
        pocketsphinx_continuous: "pocketsphinx",
        "/usr/share/pocketsphinx/model/en-us": "pocketsphinx-en-us",
      };

const NEEDS = {
  run: { tmux: "tmux", git: "git", curl: "curl" },
  test: PEERS,
  soak: PEERS,
  bench: { ...PEERS, rg: "ripgrep", ...(process.platform === "linux" && { "/usr/sbin/ngircd": "ngircd" }) },
};

/** Installs what is lacking for a purpose, and bundles the source. Unit tests need only the npm packages. */
export async function install(purpose = "run") {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    exitWith(`Relaygent needs Node.js 20.19 or later; this is ${process.versions.node}.`);
  }
  const isUnit = purpose === "unit";
  const needs = isUnit ? [] : Object.entries({ ...NEEDS.run, ...NEEDS[purpose] });
  await installSystemPackages(needs.filter(([program]) => !has(program)).map(([, name]) => name));
  const stamp = join(root, "node_modules/.installed");
  const wanted = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  const lacksPty = purpose === "test" && !existsSync(join(root, "node_modules/node-pty"));
  if (lacksPty || !existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
    if (!run("npm ci --include=dev --no-audit --no-fund")) exitWith("`npm ci` failed; its output above says why.");
    writeFileSync(stamp, wanted);
  }
  if (!isUnit) await bundle(root);
}

export function has(program) {
  if (program.startsWith("/")) return existsSync(program);
  return spawnSync("/bin/sh", ["-c", 'command -v "$1"', "sh", program]).status === 0;
}

async function installSystemPackages(packages) {
  if (!packages.length) return;
  const names = packages.join(" ");
  const sudo = process.getuid() === 0 ? "" : "sudo ";
  const apt = has("apt-get");
  if (!apt && !has("brew")) {
    exitWith(`Relaygent needs ${names}. Install that with your package manager, and run this again.`);
  }
  const command = apt
    ? `${sudo}apt-get update && ${sudo}apt-get install -y --no-install-recommends ${names}`
    : `brew install ${names}`;
  const allowed = process.stdin.isTTY
    ? await confirm(`Relaygent needs ${names}. Run \`${command}\`? [Y/n] `)
    : !apt || !sudo || spawnSync("sudo", ["-n", "true"]).status === 0;
  if (!allowed || !run(command)) exitWith(`Relaygent needs ${names}. Install that, and run this again:\n  ${command}`);
}

async function confirm(question) {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^(y|yes|)$/i.test((await terminal.question(question).finally(() => terminal.close())).trim());
}

/** Its output goes to standard error, so that a command's own output stays clean. */
function run(command) {
  return (
    spawnSync(command, {
      shell: true,
      cwd: root,
      stdio: ["inherit", 2, 2],
      env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
    }).status === 0
  );
}

function exitWith(message) {
  console.error(message);
  process.exit(1);
}
