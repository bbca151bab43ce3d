-- The tables are internal. The views at the end are the public interface.

CREATE TABLE value_set (
    key INTEGER PRIMARY KEY,
    id TEXT UNIQUE,             -- NULL until the search has ended
    subject TEXT, type TEXT, scope INTEGER, bounds TEXT, method TEXT,
    encoding TEXT,              -- how each value is written
    schema TEXT,                -- JSON: the type's fields and variants
    space BLOB,                 -- the domains that were searched
    checked INTEGER,
    outcomes TEXT,              -- JSON: the decision outcomes that traces refer to
    explored INTEGER, valid INTEGER, diverged INTEGER, seconds REAL,
    fingerprint TEXT,
    standalone INTEGER          -- asked for by itself, so kept when no test uses it
) STRICT;

CREATE TABLE value_chunk (
    value_set INTEGER NOT NULL REFERENCES value_set ON DELETE CASCADE,
    first INTEGER NOT NULL,
    tapes BLOB NOT NULL,
    traces BLOB NOT NULL,       -- the number of each value's trace
    new_traces BLOB NOT NULL,   -- the traces that no earlier chunk has, in the order of their numbers
    PRIMARY KEY (value_set, first)
) STRICT;

-- The alternatives that each place of a value takes in some valid structure.
CREATE TABLE tight_bounds (
    fingerprint TEXT NOT NULL,  -- of the source, the structure's checker and the facts
    space BLOB NOT NULL,
    read_nodes BLOB NOT NULL,   -- the domains of the space's other scalars do not matter
    bounds BLOB NOT NULL,
    explored INTEGER NOT NULL
) STRICT;

-- All tests of one routine: the product of its parameters' values.
CREATE TABLE test_set (
    id TEXT PRIMARY KEY,
    subject TEXT NOT NULL, routine TEXT NOT NULL, scope INTEGER NOT NULL, bounds TEXT NOT NULL, method TEXT NOT NULL,
    filtered INTEGER NOT NULL,
    inputs INTEGER NOT NULL,    -- the size of the product
    recipe TEXT NOT NULL,       -- JSON: the crate and the settings
    fingerprint TEXT NOT NULL,
    listed INTEGER NOT NULL,    -- its tests are names, in own_test
    members BLOB,               -- its tests, where a file gave only some of the product
    UNIQUE (subject, routine, scope, bounds, method)
) STRICT;

CREATE TABLE parameter (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    value_set TEXT NOT NULL REFERENCES value_set (id),
    PRIMARY KEY (test_set, position)
) STRICT;

-- Tests that are known by name: a crate's own, and those of an imported matrix.
CREATE TABLE own_test (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    test INTEGER NOT NULL,
    program TEXT NOT NULL, name TEXT NOT NULL, doctest INTEGER NOT NULL, seconds REAL NOT NULL,
    PRIMARY KEY (test_set, test)
) STRICT, WITHOUT ROWID;

-- A number for each test, where only running code can tell it.
CREATE TABLE labelling (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    name TEXT NOT NULL,
    labels BLOB NOT NULL,
    meanings TEXT NOT NULL,     -- JSON
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (test_set, name)
) STRICT;

CREATE TABLE suite (
    id TEXT PRIMARY KEY,
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    name TEXT NOT NULL,
    parent TEXT REFERENCES suite ON DELETE CASCADE,
    rule TEXT,                  -- JSON; NULL for the full suite
    classes INTEGER,
    tests INTEGER NOT NULL,
    reduce_seconds REAL, run_seconds REAL,
    UNIQUE (test_set, name)
) STRICT;

CREATE TABLE cross_check (
    suite TEXT PRIMARY KEY REFERENCES suite ON DELETE CASCADE,
    tests REAL NOT NULL, mutants REAL NOT NULL, killed REAL NOT NULL, random_mean REAL NOT NULL
) STRICT;

-- The cells of a study that have ended.
CREATE TABLE study_cell (
    id TEXT PRIMARY KEY,        -- of its place in the grid
    subject TEXT NOT NULL, scope INTEGER, bounds TEXT NOT NULL, variant TEXT NOT NULL,
    status TEXT NOT NULL, note TEXT NOT NULL, seconds REAL NOT NULL,
    fingerprint TEXT NOT NULL   -- of its settings and the source
) STRICT;

-- The files that mutants are in.
CREATE TABLE source (id TEXT PRIMARY KEY, text TEXT NOT NULL) STRICT;

CREATE TABLE mutant (
    id TEXT PRIMARY KEY,
    file TEXT NOT NULL, line INTEGER NOT NULL, "column" INTEGER NOT NULL,
    function TEXT NOT NULL, operator TEXT NOT NULL, original TEXT NOT NULL, replacement TEXT NOT NULL,
    source TEXT REFERENCES source
) STRICT;

CREATE TABLE score (
    suite TEXT NOT NULL REFERENCES suite ON DELETE CASCADE,
    oracle TEXT NOT NULL,
    killed INTEGER NOT NULL, alive INTEGER NOT NULL,
    random_mean REAL, random_low INTEGER, random_high INTEGER,
    fingerprint TEXT NOT NULL,
    has_matrix INTEGER NOT NULL,
    draws TEXT NOT NULL,        -- JSON: the kills of each random suite
    shard TEXT,                 -- K/N, if it has only the mutants of that shard
    PRIMARY KEY (suite, oracle)
) STRICT;

CREATE TABLE verdict (
    suite TEXT NOT NULL, oracle TEXT NOT NULL,
    mutant TEXT NOT NULL REFERENCES mutant,
    status TEXT NOT NULL,
    test INTEGER,
    PRIMARY KEY (suite, oracle, mutant),
    FOREIGN KEY (suite, oracle) REFERENCES score ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX verdict_by_mutant ON verdict (mutant);

-- Every kill of a score that has a matrix.
CREATE TABLE cell (
    suite TEXT NOT NULL, oracle TEXT NOT NULL,
    mutant TEXT NOT NULL, test INTEGER NOT NULL,
    status TEXT NOT NULL,
    PRIMARY KEY (suite, oracle, mutant, test),
    FOREIGN KEY (suite, oracle) REFERENCES score ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- The smallest test of each way in which a routine fails.
CREATE TABLE failure (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    test INTEGER NOT NULL,
    input TEXT NOT NULL, description TEXT NOT NULL, tests INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    reachable TEXT, calls TEXT,
    PRIMARY KEY (test_set, test)
) STRICT;

-- What limits the meaning of a routine's scores.
CREATE TABLE note (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    text TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (test_set, text)
) STRICT;

-- Each outcome of each decision of a routine.
CREATE TABLE branch (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    position INTEGER NOT NULL,
    file TEXT NOT NULL, line INTEGER NOT NULL, "column" INTEGER NOT NULL, text TEXT NOT NULL,
    status TEXT NOT NULL, test INTEGER, reason TEXT,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (test_set, position)
) STRICT, WITHOUT ROWID;

-- What holds of the inputs that take the path of a test which was solved for.
CREATE TABLE path_condition (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    test INTEGER NOT NULL, position INTEGER NOT NULL,
    input TEXT NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (test_set, test)
) STRICT, WITHOUT ROWID;

-- What a test gave when it was last blessed.
CREATE TABLE result (
    test_set TEXT NOT NULL REFERENCES test_set ON DELETE CASCADE,
    test INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (test_set, test)
) STRICT, WITHOUT ROWID;

-- The source files that the results with a fingerprint came from.
CREATE TABLE snapshot (fingerprint TEXT PRIMARY KEY, files TEXT NOT NULL) STRICT;

-- What a command has finished, until it ends.
CREATE TABLE step (
    command TEXT NOT NULL, subject TEXT NOT NULL,
    key TEXT NOT NULL,          -- of the code and the settings
    result TEXT NOT NULL,
    PRIMARY KEY (command, key)
) STRICT;

-- One row, once a command with --shard has ended.
CREATE TABLE shard (
    command TEXT NOT NULL, shard TEXT NOT NULL,
    code TEXT NOT NULL, settings TEXT NOT NULL,
    cut INTEGER NOT NULL        -- some of its work stopped at a limit
) STRICT;

-- What a shard has found of a search, and the tests that wait for the whole of it.
CREATE TABLE piece (
    key TEXT PRIMARY KEY,
    shard TEXT NOT NULL, subject TEXT NOT NULL, fingerprint TEXT NOT NULL,
    value_set TEXT REFERENCES value_set (id),
    about TEXT NOT NULL         -- JSON
) STRICT;

CREATE VIEW generation AS
SELECT id AS generation_id, subject, type, scope, bounds, method, explored, valid, diverged, seconds
FROM value_set WHERE id IS NOT NULL
ORDER BY subject, scope, bounds, method, checked DESC, type, id;

CREATE VIEW sizes AS
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, classes, tests, inputs
FROM suite s JOIN test_set t ON t.id = s.test_set
ORDER BY subject, scope, bounds, method, routine, s.rule IS NOT NULL, s.name;

CREATE VIEW scores AS
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, oracle, tests,
       killed + alive AS mutants, killed, alive, round(100.0 * killed / (killed + alive), 2) AS score,
       random_mean, random_low, random_high, shard
FROM score JOIN suite s ON s.id = score.suite JOIN test_set t ON t.id = s.test_set
ORDER BY subject, scope, bounds, method, routine, oracle, s.rule IS NOT NULL, s.name;

CREATE VIEW mutants AS
SELECT id, file, line, "column", function, operator, original, replacement,
       (SELECT status FROM verdict WHERE mutant = m.id
        ORDER BY instr('killed timeout crashed alive unreached unviable inactive skipped', status) LIMIT 1) AS status
FROM mutant m
ORDER BY file, line, "column", operator, id;

CREATE VIEW verdicts AS
SELECT s.id AS suite_id, mutant, status, coalesce(ltrim(o.program || ' ' || o.name), t.id || '-' || v.test) AS test,
    subject, routine, scope, s.name AS suite, oracle
FROM verdict v JOIN suite s ON s.id = v.suite JOIN test_set t ON t.id = s.test_set
LEFT JOIN own_test o ON o.test_set = t.id AND o.test = v.test
ORDER BY subject, scope, bounds, method, routine, oracle, s.rule IS NOT NULL, s.name, mutant;

CREATE VIEW lost AS
SELECT s.id AS suite_id, s.name AS suite, v.mutant, subject, routine, scope, v.oracle
FROM verdict v JOIN suite s ON s.id = v.suite JOIN test_set t ON t.id = s.test_set
JOIN verdict before ON before.suite = s.parent AND before.oracle = v.oracle AND before.mutant = v.mutant
WHERE before.test IS NOT NULL AND v.test IS NULL
ORDER BY subject, scope, bounds, method, routine, v.oracle, s.name, v.mutant;

CREATE VIEW kills AS
SELECT DISTINCT mutant, coalesce(ltrim(o.program || ' ' || o.name), t.id || '-' || k.test) AS test, status AS outcome,
    subject, routine, scope
FROM (SELECT suite, mutant, test, status FROM verdict WHERE test IS NOT NULL
      UNION SELECT suite, mutant, test, status FROM cell) k
JOIN suite s ON s.id = k.suite JOIN test_set t ON t.id = s.test_set
LEFT JOIN own_test o ON o.test_set = t.id AND o.test = k.test
ORDER BY 1, 2, 3;

CREATE VIEW matrix AS
SELECT v.mutant, ltrim(o.program || ' ' || o.name) AS test, coalesce(c.status, 'passed') AS outcome, subject, routine, scope
FROM score JOIN suite s ON s.id = score.suite JOIN test_set t ON t.id = s.test_set JOIN own_test o ON o.test_set = t.id
JOIN verdict v ON v.suite = s.id AND v.oracle = score.oracle AND v.status NOT IN ('unviable', 'inactive', 'skipped')
LEFT JOIN cell c ON c.suite = s.id AND c.oracle = v.oracle AND c.mutant = v.mutant AND c.test = o.test
WHERE has_matrix
ORDER BY subject, v.mutant, o.test;

CREATE VIEW tests AS
WITH ranked AS (SELECT s.test_set, c.test, c.mutant, count(*) OVER (PARTITION BY c.suite, c.mutant) AS killers
                FROM cell c JOIN suite s ON s.id = c.suite WHERE s.test_set IN (SELECT test_set FROM own_test)
                ORDER BY c.mutant),
     killed AS (SELECT test_set, test, count(*) AS kills, sum(killers = 1) AS alone, group_concat(mutant) AS mutants
                FROM ranked GROUP BY test_set, test)
SELECT subject, ltrim(o.program || ' ' || o.name) AS test, o.doctest, o.seconds,
    iif(has_matrix, coalesce(kills, 0), NULL) AS kills, iif(has_matrix, coalesce(alone, 0), NULL) AS only_kills,
    iif(mutants IS NULL, NULL, nullif(
        first_value(ltrim(o.program || ' ' || o.name)) OVER (PARTITION BY t.id, mutants ORDER BY o.test),
        ltrim(o.program || ' ' || o.name))) AS same_as,
    routine, scope
FROM own_test o JOIN test_set t ON t.id = o.test_set JOIN suite s ON s.test_set = t.id AND s.rule IS NULL
LEFT JOIN score ON score.suite = s.id LEFT JOIN killed k ON k.test_set = t.id AND k.test = o.test
ORDER BY subject, o.test;

CREATE VIEW failures AS
SELECT subject, routine, t.id || '-' || test AS test, input, description AS failure, tests, scope, bounds,
    reachable, calls
FROM failure f JOIN test_set t ON t.id = f.test_set
ORDER BY subject, scope, bounds, method, routine, length(input), f.test;

CREATE VIEW notes AS
SELECT subject, routine, scope, bounds, text AS note
FROM note JOIN test_set t ON t.id = note.test_set
ORDER BY subject, scope, bounds, method, routine, text;

CREATE VIEW costs AS
WITH searched AS (SELECT test_set, sum(explored) AS explored, sum(seconds) AS seconds
                  FROM (SELECT DISTINCT test_set, value_set FROM parameter) p JOIN value_set v ON v.id = p.value_set
                  WHERE checked OR NOT EXISTS (SELECT 1 FROM parameter o JOIN value_set w ON w.id = o.value_set
                                               WHERE o.test_set = p.test_set AND w.checked)
                  GROUP BY test_set)
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, tests, explored,
    round(seconds, 3) AS generate_seconds, reduce_seconds, run_seconds
FROM suite s JOIN test_set t ON t.id = s.test_set LEFT JOIN searched ON searched.test_set = t.id
ORDER BY subject, scope, bounds, method, routine, s.rule IS NOT NULL, s.name;

CREATE VIEW held_out AS
SELECT s.id AS suite_id, subject, routine, scope, bounds, method, s.name AS suite, c.tests, mutants, killed, random_mean
FROM cross_check c JOIN suite s ON s.id = c.suite JOIN test_set t ON t.id = s.test_set
ORDER BY subject, scope, bounds, method, routine, s.name;

CREATE VIEW cells AS
SELECT subject, scope, bounds, variant, status, note, seconds FROM study_cell ORDER BY subject, scope, bounds, variant;

CREATE VIEW branches AS
SELECT subject, routine, scope, bounds, method, file, line, "column", text AS branch, status, t.id || '-' || test AS test, reason
FROM branch JOIN test_set t ON t.id = branch.test_set
ORDER BY subject, scope, bounds, method, routine, file, line, "column", position;

CREATE VIEW conditions AS
SELECT subject, routine, scope, bounds, method, t.id || '-' || test AS test, input, text AS condition
FROM path_condition c JOIN test_set t ON t.id = c.test_set
ORDER BY subject, scope, bounds, method, routine, position;
