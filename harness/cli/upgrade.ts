import { readDaemonInfo } from "../home/daemon-info.ts";
import { BUILD } from "../home/install.ts";
import { MIGRATIONS } from "../store/migrations/index.ts";
import type { Client } from "./client.ts";
import { note } from "./output.ts";
import { daemonOf } from "./start.ts";
import { dismiss } from "./stop.ts";
import { inTurn } from "./turn.ts";

/** Puts a daemon of this build in the place of another's. The sessions go on. */
export function replaceOtherBuild(client: Client): Promise<void> {
  const { root, home } = client;
  return inTurn(home, async () => {
    const info = readDaemonInfo(home);
    if (!info?.pid || info.stopping || info.build === BUILD || !(await client.ask("status", {}))) return;
    // This build could not open the database, and the relay would stop.
    if ((info.format ?? 0) > MIGRATIONS.length) {
      return note(`The daemon is a later Relaygent than the one in ${root}. Upgrade this one.`);
    }
    // Whatever waits for that process, such as a container, would end with it.
    if (info.keeper === "terminal") {
      return note("The daemon in the foreground is another build. Start it again, or run `relaygent restart`.");
    }
    const former = await dismiss(client);
    await daemonOf(client, former);
    note(
      readDaemonInfo(home)?.build === BUILD
        ? "The daemon was another build, and has been replaced. The sessions were left running."
        : "The service runs another installation. `relaygent service install` makes it run this one.",
    );
  });
}
