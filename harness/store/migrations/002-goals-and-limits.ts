export const FORMAT_2 = `
  ALTER TABLE usage ADD COLUMN extra INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE generations ADD COLUMN onQuota INTEGER NOT NULL DEFAULT 0;
  UPDATE generations SET onQuota = 1
    WHERE engine = 'claude-code' AND EXISTS (SELECT 1 FROM facts WHERE key = 'quota' AND value != '[]');
  ALTER TABLE generations ADD COLUMN folder TEXT;
  ALTER TABLE messages ADD COLUMN earlierAnswer TEXT;

  ALTER TABLE facts RENAME TO keyed_facts;
  CREATE TABLE facts (kind TEXT NOT NULL, subject TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, subject));
  UPDATE keyed_facts SET key = replace(key, ':', '-') WHERE key IN ('mail:cursor', 'telemetry:salt');
  UPDATE keyed_facts SET key = 'chat-' || substr(key, 6 + instr(substr(key, 6), ':')) || ':' ||
    substr(key, 6, instr(substr(key, 6), ':') - 1) WHERE key GLOB 'chat:*:*';
  INSERT INTO facts
    SELECT substr(key, 1, instr(key || ':', ':') - 1), substr(key, instr(key || ':', ':') + 1), value FROM keyed_facts;
  DROP TABLE keyed_facts;
  UPDATE agents SET state = json_set(state, '$.pausedIn', json((
    SELECT json_group_object(replace(substr(subject, length(name) + 2), ' quota', ''), json(value)) FROM facts
    WHERE kind = 'paused-by' AND subject GLOB name || ':* quota'
  ))) WHERE EXISTS (SELECT 1 FROM facts WHERE kind = 'paused-by' AND subject GLOB name || ':* quota');
  DELETE FROM facts WHERE kind = 'paused-by' AND subject GLOB '* quota';
  UPDATE agents SET state = json_remove(
    json_set(state, '$.earlierFinish', state -> '$.interlude', '$.fallbackStage', state -> '$.detour'),
    '$.interlude', '$.detour'
  );

  ALTER TABLE messages ADD COLUMN kind TEXT;
  ALTER TABLE messages ADD COLUMN subject TEXT;
  UPDATE messages SET kind = substr(key, 1, instr(key, ':') - 1) WHERE substr(key, 1, instr(key, ':') - 1)
    IN ('chat', 'node', 'answer', 'response', 'member', 'standing', 'conflict', 'reminder');
  UPDATE messages SET subject = CASE
    WHEN kind = 'node' THEN substr(key, 6, instr(substr(key, 6), ':') - 1)
    WHEN kind = 'reminder' THEN substr(key, 10, instr(substr(key, 10), ':') - 1)
    WHEN kind = 'conflict' THEN substr(key, 10, length(rtrim(key, '0123456789')) - 10)
    WHEN instr(key, 'standing:' || agent || ':') = 1 THEN substr(key, length(agent) + 11, length(key) - length(agent) - 47)
  END WHERE kind IS NOT NULL;
  UPDATE messages SET kind = 'packet-change' WHERE kind = 'standing';
  DROP TRIGGER send_receipt;
  CREATE TRIGGER send_receipt AFTER UPDATE OF deliveredAt, answeredAt ON messages
  WHEN new.kind = 'node' AND new.deliveredAt IS NOT NULL BEGIN
    INSERT INTO node_outbox (node, kind, message) VALUES (new.subject, 'receipt', new.id);
  END;

  CREATE TABLE goals (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, goal TEXT NOT NULL);
  CREATE INDEX goals_by_agent ON goals (agent);
  CREATE TABLE results (
    id INTEGER PRIMARY KEY, goal INTEGER NOT NULL, key TEXT NOT NULL, generation INTEGER NOT NULL, at INTEGER NOT NULL,
    ms INTEGER NOT NULL, tree TEXT NOT NULL, after TEXT NOT NULL, state TEXT NOT NULL, value REAL, output TEXT NOT NULL,
    told TEXT
  );
  CREATE INDEX results_by_key ON results (goal, key);
  CREATE TABLE points (
    agent TEXT NOT NULL, generation INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL COLLATE NOCASE,
    PRIMARY KEY (agent, kind, text)
  );
`;
