// Checks a report against Stryker's schema: node stryker.js FILE MUTANTS
const assert = require("node:assert/strict"), fs = require("node:fs"), Ajv = require("ajv");

import("mutation-testing-report-schema").then(({ schema }) => {
  const report = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
  const fits = new Ajv({ strict: false, validateFormats: false }).compile(schema);
  assert.ok(fits(report), JSON.stringify(fits.errors));
  const mutants = Object.values(report.files).flatMap(file => file.mutants);
  assert.equal(mutants.length, Number(process.argv[3]));
  const tests = new Set(Object.values(report.testFiles).flatMap(file => file.tests.map(test => test.id)));
  assert.ok(mutants.filter(own => own.status === "Killed").every(own => tests.has(own.killedBy[0])));
  mutants[0].status = "Asleep";
  assert.ok(!fits(report));
});
