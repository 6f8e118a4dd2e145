/**
 * Times are epoch milliseconds. A `chat` is a channel's id, or `@` and a user's id for direct messages, and `thread` is
 * empty outside a thread. A message for `name@node` is a row of the inbox like any other: the `send_` triggers put what
 * the other side must hear into `node_outbox`.
 */
export const FORMAT_1 = `
  CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE agents (name TEXT PRIMARY KEY, state TEXT NOT NULL);

  CREATE TABLE sessions (
    id TEXT PRIMARY KEY, agent TEXT NOT NULL, generation INTEGER NOT NULL, token TEXT NOT NULL, url TEXT NOT NULL,
    conversation TEXT NOT NULL, transcript TEXT, startedAt INTEGER NOT NULL, closedAt INTEGER
  );
  CREATE INDEX sessions_open ON sessions (agent) WHERE closedAt IS NULL;
  CREATE TABLE transcripts (path TEXT PRIMARY KEY, offset INTEGER NOT NULL);

  CREATE TABLE generations (
    agent TEXT NOT NULL, generation INTEGER NOT NULL, startedAt INTEGER NOT NULL, endedAt INTEGER,
    conversation TEXT, transcript TEXT, model TEXT, tokens INTEGER, reason TEXT, author TEXT, letter TEXT, note TEXT,
    engine TEXT, PRIMARY KEY (agent, generation)
  );

  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, agent TEXT NOT NULL, generation INTEGER NOT NULL,
    kind TEXT NOT NULL, data TEXT NOT NULL
  );
  CREATE INDEX events_by_kind ON events (agent, kind, at);

  CREATE TABLE messages (
    id INTEGER PRIMARY KEY, agent TEXT NOT NULL, key TEXT NOT NULL UNIQUE, sender TEXT NOT NULL, body TEXT NOT NULL,
    seal TEXT NOT NULL, storedAt INTEGER NOT NULL, offers INTEGER NOT NULL DEFAULT 0, offeredAt INTEGER,
    deliveredAt INTEGER, deliveredTo INTEGER, answeredAt INTEGER, answer TEXT,
    source TEXT, quiet INTEGER NOT NULL DEFAULT 0, owed INTEGER NOT NULL DEFAULT 0,
    withdrawn INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX messages_open ON messages (agent, offeredAt) WHERE answeredAt IS NULL OR deliveredAt IS NULL;
  CREATE INDEX messages_by_agent ON messages (agent);
  CREATE INDEX messages_by_sender ON messages (agent, sender);

  CREATE TABLE questions (
    id INTEGER PRIMARY KEY, agent TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, options TEXT NOT NULL,
    session TEXT, call TEXT, askedAt INTEGER NOT NULL, deadline INTEGER, closedAt INTEGER, outcome TEXT, answer TEXT
  );
  CREATE INDEX questions_open ON questions (agent) WHERE closedAt IS NULL;

  CREATE TABLE alerts (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, text TEXT NOT NULL, raisedAt INTEGER NOT NULL, clearedAt INTEGER
  );
  CREATE UNIQUE INDEX alerts_open ON alerts (key) WHERE clearedAt IS NULL;

  CREATE TABLE reminders (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, origin TEXT NOT NULL, text TEXT NOT NULL,
    rule TEXT, zone TEXT NOT NULL, dueAt INTEGER, task TEXT UNIQUE
  );
  CREATE INDEX reminders_due ON reminders (dueAt) WHERE dueAt IS NOT NULL;

  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, agent TEXT NOT NULL, command TEXT NOT NULL, cwd TEXT NOT NULL,
    startedAt INTEGER NOT NULL, endedAt INTEGER, outcome TEXT
  );

  CREATE TABLE usage (
    message TEXT PRIMARY KEY, at INTEGER NOT NULL, agent TEXT NOT NULL, generation INTEGER NOT NULL,
    model TEXT NOT NULL, fill INTEGER, input INTEGER NOT NULL, output INTEGER NOT NULL, cacheRead INTEGER NOT NULL,
    cacheWrite INTEGER NOT NULL, cost REAL NOT NULL
  );
  CREATE INDEX usage_by_time ON usage (at, cost);

  CREATE TABLE pins (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE, pinnedAt INTEGER NOT NULL);
  
  CREATE TABLE members (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT UNIQUE, member TEXT NOT NULL, endedAt INTEGER, outcome TEXT
  );
  CREATE INDEX members_by_name ON members (name);
  CREATE UNIQUE INDEX members_living ON members (name) WHERE endedAt IS NULL;
  CREATE TABLE worktrees (
    path TEXT PRIMARY KEY, member INTEGER NOT NULL, repository TEXT NOT NULL, branch TEXT NOT NULL, base TEXT NOT NULL
  );
  CREATE INDEX messages_owed ON messages (source) WHERE owed AND answeredAt IS NULL;
  CREATE INDEX messages_queued ON messages (storedAt) WHERE sender = 'peer' AND answeredAt IS NULL;
  CREATE TABLE traces (id INTEGER PRIMARY KEY, message INTEGER, at INTEGER NOT NULL, stage TEXT NOT NULL, detail TEXT);
  CREATE INDEX traces_by_message ON traces (message);
  CREATE INDEX traces_routed ON traces (id) WHERE stage IN ('routed', 'shadow');
  CREATE TRIGGER trace_offer AFTER UPDATE OF offeredAt ON messages WHEN old.offeredAt IS NOT new.offeredAt BEGIN
    INSERT INTO traces (message, at, stage) VALUES (
      new.id, coalesce(new.offeredAt, CAST(unixepoch('subsec') * 1000 AS INTEGER)),
      iif(new.offeredAt IS NULL, 'taken back', 'offered')
    );
  END;
  CREATE TRIGGER trace_delivery AFTER UPDATE OF deliveredAt ON messages
  WHEN old.deliveredAt IS NULL AND new.deliveredAt IS NOT NULL AND NOT new.withdrawn BEGIN
    INSERT INTO traces (message, at, stage, detail) VALUES (new.id, new.deliveredAt, 'delivered', 'generation ' || new.deliveredTo);
  END;
  CREATE TABLE watches (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, url TEXT NOT NULL, green INTEGER NOT NULL,
    checkedAt INTEGER NOT NULL, UNIQUE (agent, url)
  );
  CREATE TABLE watch_seen (watch INTEGER NOT NULL, item TEXT NOT NULL, PRIMARY KEY (watch, item)) WITHOUT ROWID;

  CREATE TABLE rooms (
    key TEXT PRIMARY KEY, name TEXT NOT NULL, createdAt INTEGER NOT NULL, topic TEXT NOT NULL DEFAULT '', topicBy TEXT,
    topicAt INTEGER, turnsUsed INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE seats (
    room TEXT NOT NULL, agent TEXT NOT NULL, muted INTEGER NOT NULL DEFAULT 0, seen INTEGER NOT NULL DEFAULT 0,
    seenBy INTEGER, PRIMARY KEY (room, agent)
  );
  CREATE TABLE lines (id INTEGER PRIMARY KEY, room TEXT NOT NULL, at INTEGER NOT NULL, author TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL);
  CREATE INDEX lines_by_time ON lines (room, at);
  CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, room TEXT NOT NULL, agent TEXT NOT NULL, line INTEGER NOT NULL, mode TEXT NOT NULL,
    byOwner INTEGER NOT NULL, message INTEGER, givenAt INTEGER, passes INTEGER NOT NULL DEFAULT 0
  );

  CREATE TABLE node_outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT NOT NULL, kind TEXT NOT NULL, message INTEGER NOT NULL);
  CREATE INDEX node_outbox_by_node ON node_outbox (node);
  CREATE TRIGGER send_post AFTER INSERT ON messages WHEN instr(new.agent, '@') BEGIN
    INSERT INTO node_outbox (node, kind, message) VALUES (substr(new.agent, instr(new.agent, '@') + 1), 'post', new.id);
  END;
  CREATE TRIGGER send_recall AFTER UPDATE OF withdrawn ON messages WHEN instr(new.agent, '@') AND new.withdrawn BEGIN
    INSERT INTO node_outbox (node, kind, message) VALUES (substr(new.agent, instr(new.agent, '@') + 1), 'recall', new.id);
  END;
  CREATE TRIGGER send_receipt AFTER UPDATE OF deliveredAt, answeredAt ON messages
  WHEN new.key GLOB 'node:*' AND new.deliveredAt IS NOT NULL BEGIN
    INSERT INTO node_outbox (node, kind, message) VALUES (substr(new.key, 6, instr(substr(new.key, 6), ':') - 1), 'receipt', new.id);
  END;

  CREATE TABLE chat_places (
    platform TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT NOT NULL, since INTEGER NOT NULL, activeAt INTEGER NOT NULL,
    cursor TEXT, listens INTEGER, PRIMARY KEY (platform, chat, thread)
  );

  CREATE TABLE chat_messages (
    platform TEXT NOT NULL, chat TEXT NOT NULL, id TEXT NOT NULL, thread TEXT NOT NULL, at INTEGER NOT NULL,
    state TEXT NOT NULL, message TEXT, agent TEXT, inbox INTEGER, question INTEGER, PRIMARY KEY (platform, chat, id)
  );
  CREATE INDEX chat_messages_open ON chat_messages (state) WHERE state IN ('pending', 'waiting', 'asking');
  CREATE INDEX chat_messages_by_inbox ON chat_messages (inbox) WHERE inbox IS NOT NULL;
  CREATE INDEX chat_messages_by_place ON chat_messages (platform, chat, thread, at);

  CREATE TABLE chat_seats (
    id INTEGER PRIMARY KEY AUTOINCREMENT, platform TEXT NOT NULL, agent TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT,
    anchor TEXT, endedAt INTEGER
  );
  CREATE UNIQUE INDEX chat_seats_living ON chat_seats (platform, agent) WHERE endedAt IS NULL;
  CREATE INDEX chat_seats_by_place ON chat_seats (platform, chat, thread);

  CREATE TABLE chat_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, platform TEXT NOT NULL, lane TEXT NOT NULL, key TEXT NOT NULL,
    errand TEXT NOT NULL, part INTEGER NOT NULL DEFAULT 0, notBefore INTEGER NOT NULL DEFAULT 0, doneAt INTEGER,
    UNIQUE (platform, key)
  );
  CREATE INDEX chat_outbox_waiting ON chat_outbox (platform, lane) WHERE doneAt IS NULL;

  CREATE TABLE chat_pairings (
    code TEXT PRIMARY KEY, platform TEXT NOT NULL, user TEXT NOT NULL, name TEXT NOT NULL, askedAt INTEGER NOT NULL,
    UNIQUE (platform, user)
  );

  CREATE TABLE mail_out (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, digest TEXT NOT NULL,
    recipients TEXT NOT NULL, thread TEXT, state TEXT NOT NULL, question INTEGER, at INTEGER NOT NULL
  );
  CREATE INDEX mail_out_by_time ON mail_out (at);
  CREATE INDEX mail_out_open ON mail_out (state) WHERE state IN ('held', 'sending');

  `;
