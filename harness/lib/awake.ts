import { execa } from "execa";

/** Keeps a Mac from idle sleep until the returned function is called, or this process ends. A closed lid still sleeps. */
export function keepAwake(): () => void {
  if (process.platform !== "darwin") return () => undefined;
  const holder = execa("caffeinate", ["-i", "-w", String(process.pid)], {
    stdio: "ignore",
    reject: false,
    cleanup: false,
  });
  holder.unref();
  return () => void holder.kill();
}
