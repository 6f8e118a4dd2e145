const DAY = "CAST(ROW.at / 86400000 AS INTEGER)";
const SUMS = ["input", "output", "cacheRead", "cacheWrite", "cost"];

const count = (row: string, sign: string): string => `
  INSERT INTO daily_usage VALUES (${DAY.replace("ROW", row)}, ${row}.agent, ${sign}1, ${SUMS.map((sum) => `${sign}${row}.${sum}`).join()})
  ON CONFLICT DO UPDATE SET ${["messages", ...SUMS].map((sum) => `${sum} = ${sum} + excluded.${sum}`).join()};`;

/** `daily_usage` holds the sums of `usage` by day since 1970, so that a long period costs little more than a short one. */
export const FORMAT_4 = `
  CREATE TABLE daily_usage (
    day INTEGER NOT NULL, agent TEXT NOT NULL, messages INTEGER NOT NULL, input INTEGER NOT NULL, output INTEGER NOT NULL,
    cacheRead INTEGER NOT NULL, cacheWrite INTEGER NOT NULL, cost REAL NOT NULL, PRIMARY KEY (day, agent)
  ) WITHOUT ROWID;
  INSERT INTO daily_usage
    SELECT ${DAY.replace("ROW", "usage")}, agent, count(*), ${SUMS.map((sum) => `total(${sum})`).join()} FROM usage GROUP BY 1, 2;
  CREATE TRIGGER sum_new_usage AFTER INSERT ON usage BEGIN ${count("new", "+")} END;
  CREATE TRIGGER sum_changed_usage AFTER UPDATE ON usage BEGIN ${count("old", "-")} ${count("new", "+")} END;
  CREATE TRIGGER sum_deleted_usage AFTER DELETE ON usage BEGIN ${count("old", "-")} END;

  CREATE INDEX events_committing ON events (at) WHERE kind = 'call'
    AND (data GLOB '*git *commit*' OR data GLOB '*git *merge*' OR data GLOB '*git *revert*');
`;
