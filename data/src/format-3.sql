-- A failure has a grade, a kind and a location, each public function has a row, and each live mutant a
-- remark. Two versions of a crate can be compared. Tests can have imported requirements, and an order.

ALTER TABLE failure ADD COLUMN is_suspicion INTEGER NOT NULL DEFAULT 0;
ALTER TABLE failure ADD COLUMN kind TEXT NOT NULL DEFAULT 'crash';
ALTER TABLE failure ADD COLUMN location TEXT;

-- Earlier formats have these only in the words of the description.
UPDATE failure SET kind = CASE
    WHEN description LIKE 'panics%' THEN 'panic'
    WHEN description LIKE 'does not end%' THEN 'hang'
    WHEN description LIKE 'breaks the checker%' THEN 'checker'
    WHEN description LIKE 'breaks its postcondition%' THEN 'postcondition'
    ELSE 'crash' END;
UPDATE failure SET location = substr(description, 11, instr(description, ': ') - 11)
WHERE description LIKE 'panics at %: %';

-- The public functions that belong to no subject.
CREATE TABLE function (
    subject TEXT NOT NULL,      -- the package
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    reason TEXT,                -- why it was not tested
    tests INTEGER NOT NULL, branches INTEGER NOT NULL, covered INTEGER NOT NULL,
    exhaustive TEXT,            -- how far every input was tried
    verdict TEXT,               -- after a comparison
    PRIMARY KEY (subject, position)
) STRICT, WITHOUT ROWID;

-- The file of a suite whose tests were drawn, for each place where it may stand.
CREATE TABLE written_suite (
    test_set TEXT PRIMARY KEY REFERENCES test_set ON DELETE CASCADE,
    as_module TEXT NOT NULL,
    as_target TEXT              -- in `tests`, if the package has a library
) STRICT;

DROP VIEW failures;
CREATE VIEW failures AS
SELECT subject, routine, t.id || '-' || test AS test, input, description AS failure, tests, scope, bounds,
    reachable, calls, kind, location
FROM failure f JOIN test_set t ON t.id = f.test_set
WHERE NOT is_suspicion
ORDER BY subject, scope, bounds, method, routine, length(input), f.test;

CREATE VIEW suspicions AS
SELECT subject, routine, t.id || '-' || test AS test, input, description AS failure, tests, scope, bounds,
    reachable, calls, kind, location
FROM failure f JOIN test_set t ON t.id = f.test_set
WHERE is_suspicion
ORDER BY subject, scope, bounds, method, routine, length(input), f.test;

CREATE VIEW routines AS
SELECT name AS routine, coalesce(verdict, iif(reason IS NULL, 'tested', 'skipped')) AS status, reason, tests, branches,
    covered, exhaustive, subject
FROM function
UNION ALL
SELECT routine, 'tested', NULL, max(tests), NULL, NULL,
    'scope ' || max(iif(method = 'symbolic', NULL, scope)), subject
FROM suite s JOIN test_set t ON t.id = s.test_set
WHERE rule IS NULL AND NOT listed AND routine != '-' AND method != 'drawn'
GROUP BY subject, routine
ORDER BY subject, routine;

-- The few drawn tests that are stored for their findings were not searched for, and are no suite.
DROP VIEW generation;
CREATE VIEW generation AS
SELECT id AS generation_id, subject, type, scope, bounds, method, explored, valid, diverged, seconds
FROM value_set WHERE id IS NOT NULL AND method != 'drawn'
ORDER BY subject, scope, bounds, method, checked DESC, type, id;

DROP VIEW sizes;
CREATE VIEW sizes AS
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, classes, tests, inputs
FROM suite s JOIN test_set t ON t.id = s.test_set
WHERE method != 'drawn' OR listed
ORDER BY subject, scope, bounds, method, routine, s.rule IS NOT NULL, s.name;

-- What each mutant is worth that a crate's own tests leave alive.
CREATE TABLE remark (
    suite TEXT NOT NULL, oracle TEXT NOT NULL,
    mutant TEXT NOT NULL,
    worth TEXT NOT NULL, reason TEXT NOT NULL,
    is_recent INTEGER NOT NULL, -- no baseline of format 1 could list it
    PRIMARY KEY (suite, oracle, mutant),
    FOREIGN KEY (suite, oracle) REFERENCES score ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE VIEW survivors AS
SELECT s.id AS suite_id, m.id AS mutant, file, line, function, original, replacement, status, worth,
    nullif(reason, '') AS reason, subject, routine, scope
FROM remark r JOIN verdict v USING (suite, oracle, mutant) JOIN mutant m ON m.id = r.mutant
JOIN suite s ON s.id = r.suite JOIN test_set t ON t.id = s.test_set
ORDER BY subject, file, line, "column", operator, m.id;

-- The sum, over a reduced suite's kills, of how many of its tests it takes to make each.
ALTER TABLE score ADD COLUMN kill_positions INTEGER;

DROP VIEW scores;
CREATE VIEW scores AS
WITH proved AS (SELECT suite, oracle, sum(worth = 'equivalent') AS equivalent FROM remark GROUP BY suite, oracle)
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, oracle, tests,
       killed + alive AS mutants, killed, alive, round(100.0 * killed / (killed + alive), 2) AS score,
       random_mean, random_low, random_high, shard,
       equivalent, round(100.0 * killed / (killed + alive - equivalent), 2) AS adjusted_score,
       round(1 + 0.5 / tests - 1.0 / tests / killed * coalesce(kill_positions, iif(has_matrix AND listed AND rule IS NULL,
           (SELECT sum(first + 1) FROM (SELECT min(test) AS first FROM cell
                                        WHERE suite = s.id AND oracle = score.oracle GROUP BY mutant)), NULL)), 4) AS apfd
FROM score LEFT JOIN proved USING (suite, oracle)
JOIN suite s ON s.id = score.suite JOIN test_set t ON t.id = s.test_set
ORDER BY subject, scope, bounds, method, routine, oracle, s.rule IS NOT NULL, s.name;

-- What the last comparison of a package has found.
CREATE TABLE difference (
    subject TEXT NOT NULL,      -- the package
    position INTEGER NOT NULL,
    base TEXT NOT NULL,
    routine TEXT NOT NULL, input TEXT NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL,
    kind TEXT NOT NULL, cause TEXT, location TEXT NOT NULL,
    is_accepted INTEGER NOT NULL,
    PRIMARY KEY (subject, position)
) STRICT, WITHOUT ROWID;

CREATE VIEW differences AS
SELECT routine, input, before, after, cause, location, iif(is_accepted, 'yes', 'no') AS accepted, base, subject
FROM difference WHERE kind = 'result'
ORDER BY subject, position;

CREATE VIEW minor_differences AS
SELECT routine, input, before, after, kind, cause, location, base, subject
FROM difference WHERE kind != 'result'
ORDER BY subject, position;

-- How many tests of a suite give something else on the fixed version of its crate.
CREATE TABLE telling (
    suite TEXT PRIMARY KEY REFERENCES suite ON DELETE CASCADE,
    tests INTEGER NOT NULL,
    chance REAL NOT NULL        -- that a random suite of its size has such a test
) STRICT, WITHOUT ROWID;

CREATE VIEW real_faults AS
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, s.tests, f.tests AS telling,
    iif(f.tests > 0, 'yes', 'no') AS detected, round(100 * chance, 2) AS random_detected
FROM telling f JOIN suite s ON s.id = f.suite JOIN test_set t ON t.id = s.test_set
ORDER BY subject, scope, bounds, method, routine, s.rule IS NOT NULL, s.name;

-- What imported tests cover.
CREATE TABLE requirement (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    tests BLOB NOT NULL,
    PRIMARY KEY (test_set, position)
) STRICT;

CREATE VIEW reductions AS
SELECT s.id AS suite_id, subject, routine, scope, s.name AS suite,
    iif(s.rule ->> '$.cover' IS NULL, NULL, coalesce(s.rule ->> '$.cover.algorithm', 'exact')) AS algorithm,
    p.tests AS from_tests, s.tests,
    (s.rule ->> '$.cover.lower_bound') / iif(s.rule ->> '$.cover.is_by_time', 10000.0, 1) AS lower_bound,
    before.killed AS faults, before.killed - after.killed AS faults_lost,
    round(100.0 * (before.killed - after.killed) / before.killed, 2) AS lost_share
FROM suite s JOIN suite p ON p.id = s.parent JOIN test_set t ON t.id = s.test_set
LEFT JOIN score after ON after.suite = s.id AND after.oracle = (SELECT max(oracle) FROM score WHERE suite = s.id)
LEFT JOIN score before ON before.suite = p.id AND before.oracle = after.oracle
ORDER BY subject, scope, bounds, method, routine, s.name;

-- Each operand of a routine's decisions, with the tests of a suite in which it decides alone.
CREATE TABLE operand_pair (
    suite TEXT NOT NULL REFERENCES suite ON DELETE CASCADE,
    position INTEGER NOT NULL,
    file TEXT NOT NULL, line INTEGER NOT NULL, "column" INTEGER NOT NULL,
    decision TEXT NOT NULL, operand TEXT NOT NULL,
    when_true INTEGER, when_false INTEGER,
    PRIMARY KEY (suite, position)
) STRICT, WITHOUT ROWID;

CREATE VIEW pairs AS
SELECT s.id AS suite_id, subject, routine, scope, s.name AS suite, file, line, "column", decision, operand,
    t.id || '-' || when_true AS when_true, t.id || '-' || when_false AS when_false
FROM operand_pair p JOIN suite s ON s.id = p.suite JOIN test_set t ON t.id = s.test_set
ORDER BY subject, scope, bounds, method, routine, s.name, position;

-- Earlier formats kept only the first test of an imported matrix under `random`. Such a suite keeps that test.
UPDATE suite SET rule = json_set(rule, '$.quota', json('{"per_class": 1}'), '$.pick', 'first')
WHERE tests = 1 AND rule ->> '$.criterion' = 'random' AND rule ->> '$.from' = 'full'
  AND test_set IN (SELECT id FROM test_set WHERE listed AND inputs > 1);
