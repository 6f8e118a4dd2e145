export const FORMAT_3 = `
  CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT, member INTEGER NOT NULL, generation INTEGER NOT NULL, kind TEXT NOT NULL,
    at INTEGER NOT NULL, folder TEXT NOT NULL, before TEXT NOT NULL, after TEXT, head TEXT, details TEXT NOT NULL
  );
  CREATE INDEX checkpoints_by_member ON checkpoints (member, kind, generation);
  CREATE TABLE landings (id INTEGER PRIMARY KEY, member INTEGER NOT NULL, state TEXT NOT NULL, landing TEXT NOT NULL);
  CREATE INDEX landings_by_member ON landings (member);
  ALTER TABLE worktrees ADD COLUMN source TEXT;
  ALTER TABLE worktrees ADD COLUMN target TEXT;
`;
