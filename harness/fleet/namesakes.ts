import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Home } from "../home/layout.ts";
import { letterPath, workingStatePath } from "../memory/letters.ts";
import { packetPath } from "../relay/handoff/packet.ts";
import { newAgent } from "../relay/lifecycle/agent.ts";
import { findAgent, saveAgent } from "../relay/record/agents.ts";
import { lastGeneration } from "../relay/record/generations.ts";
import type { Services } from "../relay/services.ts";
import type { Database } from "../store/database.ts";
import { firstWithNamesake, holdersOf, type Member, memberNamed, saveMember } from "./members.ts";

/** Where a record ends, and that of the next agent of the name begins. */
type End = Pick<Member, "firstGeneration" | "spawnedAt">;

const NO_END: End = { firstGeneration: Number.MAX_SAFE_INTEGER, spawnedAt: Number.MAX_SAFE_INTEGER };
const BY_GENERATION = ["generations", "sessions", "events", "usage", "points"];
const BY_TIME = {
  messages: "storedAt",
  questions: "askedAt",
  jobs: "startedAt",
  mail_out: "at",
  chat_messages: "at",
  chat_seats: "endedAt",
  goals: "goal ->> 'startedAt'",
};

/**
 * Gives each ended agent whose name has been taken a name of its own, `nova.1`, which no spawn can choose, and moves
 * its record there. Two members of one name are the sign that this is still to do, so it goes on after a kill.
 */
export function separateNamesakes({ db, home }: Pick<Services, "db" | "home">): void {
  for (let old = firstWithNamesake(db); old; old = firstWithNamesake(db)) {
    const { id, name } = old;
    const next = holdersOf(db, name).find((each) => each.id > id) as Member;
    // Only in format 1 has the next one run under the name already.
    const end = next.ready ? next : NO_END;
    let count = 1;
    while (memberNamed(db, `${name}.${count}`) || lastGeneration(db, `${name}.${count}`)) count++;
    moveFiles(home, name, `${name}.${count}`, end);
    moveRecord(db, old, `${name}.${count}`, end);
  }
}

function moveFiles(home: Home, from: string, to: string, end: End): void {
  const foldersOf = (name: string): string[] =>
    [letterPath(home, name, 1), workingStatePath(home, name), packetPath({ home }, name, 1)].map(dirname);
  for (const [index, source] of foldersOf(from).entries()) {
    const target = foldersOf(to)[index] as string;
    for (const file of existsSync(source) ? readdirSync(source) : []) {
      if (end !== NO_END && !(Number(basename(file, ".md")) < end.firstGeneration)) continue;
      mkdirSync(target, { recursive: true });
      renameSync(join(source, file), join(target, file));
    }
  }
}

function moveRecord(db: Database, old: Member, to: string, end: End): void {
  const from = old.name;
  const run = (sql: string, before = end.spawnedAt): number => db.run(sql, from, to, before);
  db.durably(() => {
    for (const table of BY_GENERATION) {
      run(`UPDATE ${table} SET agent = ?2 WHERE agent = ?1 AND generation < ?3`, end.firstGeneration);
    }
    // The keys that made a repeated message or spawn harmless are free for the new agent.
    run(
      `UPDATE messages SET key = key || ':' || ?2 WHERE key GLOB 'peer:*' AND ?1 IN (agent, source) AND storedAt < ?3`,
    );
    run("UPDATE messages SET source = ?2 WHERE sender = 'peer' AND source = ?1 AND storedAt < ?3");
    run(`UPDATE members SET key = ?2 || substr(key, length(?1) + 1)
      WHERE key GLOB ?1 || ':*' AND member ->> 'spawnedAt' < ?3`);
    for (const field of ["parent", "reviews"]) {
      run(`UPDATE members SET member = json_set(member, '$.${field}', ?2)
        WHERE member ->> '${field}' = ?1 AND member ->> 'spawnedAt' < ?3`);
    }
    for (const [table, time] of Object.entries(BY_TIME)) {
      run(`UPDATE ${table} SET agent = ?2 WHERE agent = ?1 AND ${time} < ?3`);
    }
    const last = end === NO_END ? findAgent(db, from) : undefined;
    const generation = Math.max(old.firstGeneration, lastGeneration(db, to));
    saveAgent(db, { ...(last ?? { ...newAgent(to), generation, stopped: true }), name: to });
    saveMember(db, { ...old, name: to });
    if (end !== NO_END) return;
    db.remember("todos", db.recall("todos", from), to);
    for (const kind of ["todos", "idle-generations"] as const) db.remember(kind, undefined, from);
    for (const pair of db.recallAll("chatter").keys()) {
      if (pair.split(":").includes(from)) db.remember("chatter", undefined, pair);
    }
  });
}
