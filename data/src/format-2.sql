-- A verdict may have the status `unsteady`. No table changes, only the views that list statuses.

DROP VIEW mutants;
CREATE VIEW mutants AS
SELECT id, file, line, "column", function, operator, original, replacement,
       (SELECT status FROM verdict WHERE mutant = m.id
        ORDER BY instr('killed timeout crashed unsteady alive unreached unviable inactive skipped', status) LIMIT 1) AS status
FROM mutant m
ORDER BY file, line, "column", operator, id;

DROP VIEW matrix;
CREATE VIEW matrix AS
SELECT v.mutant, ltrim(o.program || ' ' || o.name) AS test, coalesce(c.status, 'passed') AS outcome, subject, routine, scope
FROM score JOIN suite s ON s.id = score.suite JOIN test_set t ON t.id = s.test_set JOIN own_test o ON o.test_set = t.id
JOIN verdict v ON v.suite = s.id AND v.oracle = score.oracle AND v.status NOT IN ('unsteady', 'unviable', 'inactive', 'skipped')
LEFT JOIN cell c ON c.suite = s.id AND c.oracle = v.oracle AND c.mutant = v.mutant AND c.test = o.test
WHERE has_matrix
ORDER BY subject, v.mutant, o.test;
