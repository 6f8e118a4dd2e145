export const FORMAT_2 = `
  ALTER TABLE usage ADD COLUMN extra INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE generations ADD COLUMN onQuota INTEGER NOT NULL DEFAULT 0;
  UPDATE generations SET onQuota = 1
    WHERE engine = 'claude-code' AND EXISTS (SELECT 1 FROM facts WHERE key = 'quota' AND value != '[]');
  ALTER TABLE generations ADD COLUMN folder TEXT;
  ALTER TABLE messages ADD COLUMN earlierAnswer TEXT;
`;
