/** `keyed_calls` holds the results of calls that came with a key, so that a repeat does nothing. */
export const FORMAT_5 = `
  ALTER TABLE questions ADD COLUMN details TEXT NOT NULL DEFAULT '{}';
  CREATE INDEX questions_closed ON questions (agent, closedAt);
  CREATE INDEX alerts_by_key ON alerts (key, raisedAt);
  CREATE INDEX alerts_told ON alerts (raisedAt) WHERE clearedAt = raisedAt;
  CREATE TABLE keyed_calls (key TEXT PRIMARY KEY, at INTEGER NOT NULL, result TEXT NOT NULL);
`;
