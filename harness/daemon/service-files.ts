import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { basename, join } from "node:path";

/** How one service manager is told to keep a script running. */
export interface Service {
  file: string;
  content: string;
  enable: string[][];
  disable: string[][];
}

export function serviceName(home: string): string {
  const digest = createHash("sha256").update(home).digest("hex").slice(0, 8);
  return `relaygent-${basename(home)
    .replace(/[^\w-]/g, "")
    .slice(0, 40)}-${digest}`;
}

export function serviceFor(home: string, script: string, platform: NodeJS.Platform = process.platform): Service {
  const name = serviceName(home);
  return platform === "darwin" ? launchd(name, script) : systemd(`${name}.service`, script);
}

function systemd(unit: string, script: string): Service {
  const quoted = JSON.stringify(script).replace(/[%$]/g, "$&$&");
  const content = `[Unit]
Description=Relaygent
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh ${quoted}
Restart=on-failure
RestartSec=1
# The sessions outlive the daemon, and the next one adopts them.
KillMode=process
# One test that is killed for memory must not stop the rest.
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
  const systemctl = (...args: string[]): string[] => ["systemctl", "--user", ...args];
  return {
    file: join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user", unit),
    content,
    enable: [systemctl("daemon-reload"), systemctl("enable", unit), systemctl("start", unit)],
    disable: [systemctl("disable", unit)],
  };
}

/** launchd throttles the CPU and disk of every other type of process, and so of all the agent's builds. */
function launchd(label: string, script: string): Service {
  const file = join(homedir(), "Library/LaunchAgents", `${label}.plist`);
  const escaped = script.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const content = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>${label}</string>
  <key>ProgramArguments</key><array><string>/bin/sh</string><string>${escaped}</string></array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>1</integer>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`;
  const domain = `gui/${process.getuid?.()}`;
  const [enable, disable] = [
    [["launchctl", "bootstrap", domain, file]],
    [["launchctl", "bootout", `${domain}/${label}`]],
  ];
  return { file, content, enable, disable };
}
