//! What is stored can be read back, and goes when what it came from is replaced.

use repok_data::{
    CellEnd, Database, Draft, Findings, PathCondition, Piece, Retention, ShardEnd, StudyCell,
};
use repok_model::Location;
use repok_model::cargo::OwnTest;
use repok_model::criterion::Rule;
use repok_model::finding::{self, Grade, Nature};
use repok_model::mutant::{Mutant, Oracle, Score, Status, Verdict};
use repok_model::packing::Packer;
use repok_model::schema::{Kind, Schema};
use repok_model::settings::Snapshot;
use repok_model::suite::{Failure, Filter, Labels, Parameter, Reach, Suite, TestSet};
use repok_model::symbolic::{Branch, Reached};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use tempfile::TempDir;

/// A new database with two values, and a routine that has a test for each.
struct Fixture {
    database: Database,
    values: Generation,
    set: TestSet,
    full: Suite,
    folder: TempDir,
}

impl Fixture {
    fn new() -> Fixture {
        let folder = tempfile::tempdir().unwrap();
        let database = create(&folder, "suite.db");
        let values = store_values(&database);

        let set = TestSet {
            id: id("set"),
            setting: values.setting.clone(),
            routine: "insert".into(),
            parameters: vec![Parameter {
                name: "self".into(),
                generation: values.id.clone(),
                values: values.valid,
            }],
            listed: None,
            filtered: false,
            recipe: Default::default(),
            fingerprint: id("code"),
        };
        database.put_test_set(&set, 2).unwrap();
        let full = database.suites(&set.id).unwrap().remove(0);
        Fixture {
            database,
            values,
            set,
            full,
            folder,
        }
    }

    fn put_findings(&self, findings: &Findings) {
        let TestSet {
            id, fingerprint, ..
        } = &self.set;
        self.database
            .put_findings(id, fingerprint, findings)
            .unwrap();
    }

    fn findings(&self) -> Findings {
        self.database.findings(&self.set).unwrap().findings
    }

    fn count_rows(&self, table: &str) -> usize {
        self.database
            .table(table, &Filter::default())
            .unwrap()
            .rows
            .len()
    }
}

fn create(folder: &TempDir, name: &str) -> Database {
    Database::open_to_write(&folder.path().join(name), "run", || Ok(())).unwrap()
}

fn id<Id: From<String>>(text: &str) -> Id {
    text.to_string().into()
}

fn location() -> Location {
    Location {
        file: "src/lib.rs".into(),
        line: 1,
        column: 3,
    }
}

fn store_values(database: &Database) -> Generation {
    let generation = Generation {
        id: id("values"),
        setting: Setting {
            subject: "Tree".into(),
            scope: 2,
            bounds: String::new(),
            method: "fields".into(),
        },
        ty: "Tree".into(),
        schema: Schema {
            nodes: vec![Kind::Text],
            root: 0,
            keys: Vec::new(),
        },
        space: vec![7],
        checked: true,
        outcomes: Vec::new(),
        explored: 9,
        valid: 2,
        diverged: 1,
        seconds: 0.5,
        fingerprint: id("code"),
    };

    let mut tapes = Packer::default();
    tapes.push(b"a");
    tapes.push(b"b");
    let empty_trace = Vec::<u32>::new().to_bytes();
    let mut writer = database.begin_values().unwrap();
    writer.add(&tapes.bytes, vec![0, 0], &empty_trace).unwrap();
    writer.finish(&generation, Retention::WhileUsed).unwrap();
    generation
}

fn failure(test: u64, count: u64) -> Findings {
    let failure = Failure {
        test,
        input: "insert(1)".into(),
        description: "it panics".into(),
        count,
        reach: Reach::By("new()".into()),
        nature: Nature {
            grade: Grade::Suspicion,
            kind: finding::Kind::RoundTrip,
            location: Some("src/lib.rs:3".into()),
        },
    };
    Findings {
        failures: vec![failure],
        ..Findings::default()
    }
}

#[test]
fn values_come_back_as_they_were_stored() {
    let Fixture {
        database, values, ..
    } = &Fixture::new();

    let read = database.generation(&values.id).unwrap();
    assert_eq!(format!("{read:?}"), format!("{values:?}"));
    assert_eq!(database.tapes(values).unwrap().get(1), b"b");
    assert_eq!(database.traces(values).unwrap().of_value, [0, 0]);
}

#[test]
fn the_same_values_are_stored_once() {
    let fixture = Fixture::new();
    store_values(&fixture.database);
    assert_eq!(fixture.count_rows("generation"), 1);
}

#[test]
fn findings_come_back_until_the_code_changes() {
    let fixture = Fixture::new();
    let Fixture { database, full, .. } = &fixture;
    let kill = Verdict {
        mutant: id("mutant"),
        status: Status::Killed,
        test: Some(1),
    };
    let score = Score::new(Oracle::Result, vec![kill.clone()], Some(vec![kill]));
    let stored = Findings {
        mutants: vec![Mutant {
            id: id("mutant"),
            location: location(),
            function: "insert".into(),
            operator: "relational".into(),
            original: "<".into(),
            replacement: "<=".into(),
        }],
        sources: [("src/lib.rs".into(), "a < b".into())].into(),
        scores: vec![(full.id.clone(), score)],
        notes: vec!["a note".into()],
        ..failure(1, 1)
    };
    fixture.put_findings(&stored);

    let read = fixture.findings();
    assert_eq!(
        format!("{:?}", read.mutants),
        format!("{:?}", stored.mutants)
    );
    assert_eq!(format!("{:?}", read.scores), format!("{:?}", stored.scores));
    assert_eq!(read.sources, stored.sources);
    assert_eq!(read.failures, stored.failures);
    assert_eq!(read.notes, stored.notes);
    assert_eq!(database.mutants(&full.id).unwrap().len(), 1);
    let files = database.judged_files(&Filter::default()).unwrap();
    assert_eq!(files[0].text, "a < b");
    assert_eq!(files[0].mutants[0].status, Status::Killed);

    let changed = TestSet {
        fingerprint: id("other code"),
        ..fixture.set.clone()
    };
    database.put_test_set(&changed, 2).unwrap();
    assert!(!database.is_scored(&full.id).unwrap());
    assert_eq!(fixture.findings().failures, []);
}

#[test]
fn a_failure_stays_as_the_largest_suite_found_it() {
    let fixture = Fixture::new();
    for (test, count) in [(1, 1), (0, 2), (1, 1)] {
        fixture.put_findings(&failure(test, count));
    }
    assert_eq!(fixture.findings().failures, failure(0, 2).failures);
}

#[test]
fn a_merge_takes_all_that_belongs_to_the_tests() {
    let fixture = Fixture::new();
    let Fixture { database, set, .. } = &fixture;
    let named = Suite::new(&set.id, "mine", Some(Rule::everything()), Some(1), 2);
    let labels = Labels {
        of_test: vec![0, 1],
        meanings: vec!["empty".into(), "full".into()],
        members: Some(vec![0, 1]),
    };
    let branch = Branch {
        location: location(),
        text: "a < b".into(),
        reached: Reached::Covered(1),
    };
    let condition = PathCondition {
        test: 1,
        input: "b".into(),
        text: "a < b".into(),
    };
    database.put_suite(&named).unwrap();
    database
        .put_held_out(&named.id, Default::default())
        .unwrap();
    database.put_costs(&named.id, Some(1.0), None).unwrap();
    database.put_members(&set.id, &vec![1, 0]).unwrap();
    database
        .put_labels(set, "routine", &labels, &set.fingerprint)
        .unwrap();
    database
        .put_results(&set.id, &[(0, "true".into())])
        .unwrap();
    database
        .put_branches(&set.id, &set.fingerprint, &[branch])
        .unwrap();
    database.put_conditions(&set.id, &[condition]).unwrap();
    database
        .put_snapshot(&set.fingerprint, &Snapshot::default())
        .unwrap();

    let merged = create(&fixture.folder, "merged.db");
    merged.take_rows(database).unwrap();

    let everything = Filter::default();
    for name in [
        "generation",
        "sizes",
        "costs",
        "held_out",
        "branches",
        "conditions",
    ] {
        assert_ne!(fixture.count_rows(name), 0, "{name}");
        let table = database.table(name, &everything).unwrap();
        assert_eq!(merged.table(name, &everything).unwrap(), table);
    }
    assert_eq!(merged.tapes(&fixture.values).unwrap().get(0), b"a");
    assert_eq!(merged.members(set).unwrap(), Some(vec![1, 0]));
    assert_eq!(merged.labels(set).unwrap()["routine"], labels);
    assert_eq!(merged.results(&set.id).unwrap()[&0], "true");
    assert_eq!(merged.dated(&everything).unwrap()[0].subject, "Tree");
    assert_eq!(
        merged.fingerprints().unwrap(),
        database.fingerprints().unwrap()
    );
}

#[test]
fn named_tests_keep_their_order() {
    let Fixture { database, set, .. } = &Fixture::new();
    let listed = TestSet {
        id: id("named"),
        parameters: Vec::new(),
        listed: Some(2),
        ..set.clone()
    };
    let tests = ["second", "first"].map(|name| OwnTest {
        program: "tree".into(),
        name: name.into(),
        is_doctest: false,
        seconds: 0.25,
    });
    database.put_own_tests(&listed, &tests).unwrap();

    let read = database.own_tests(&listed.id).unwrap();
    assert_eq!(format!("{read:?}"), format!("{tests:?}"));
    assert_eq!(database.test_sets(&Filter::default()).unwrap().len(), 1);
}

#[test]
fn a_cell_counts_as_ended_only_for_the_same_code() {
    let Fixture { database, .. } = &Fixture::new();
    let cell = StudyCell {
        id: "cell".into(),
        subject: "Tree".into(),
        scope: Some(2),
        bounds: String::new(),
        variant: "fields".into(),
    };
    database
        .put_cell(&cell, CellEnd::Done, "", 1.0, &id("code"))
        .unwrap();

    assert!(
        database
            .has_cell(&cell, CellEnd::Done, &id("code"))
            .unwrap()
    );
    assert!(
        !database
            .has_cell(&cell, CellEnd::Done, &id("other code"))
            .unwrap()
    );
}

#[test]
fn the_end_of_a_shard_forgets_its_steps_and_keeps_its_pieces() {
    let Fixture { database, set, .. } = &Fixture::new();
    let end = ShardEnd {
        command: "run".into(),
        shard: "1/2".parse().unwrap(),
        code: "code".into(),
        settings: "settings".into(),
        is_cut: false,
    };
    let draft = Piece::Draft(Box::new(Draft {
        setting: set.setting.clone(),
        routine: set.routine.clone(),
        parameters: Vec::new(),
        recipe: Default::default(),
        fingerprint: id("code"),
    }));
    database
        .put_piece("draft", end.shard, "Tree", &id("code"), &draft)
        .unwrap();
    database.put_step("Tree", "search", "values").unwrap();
    assert_eq!(database.step("Tree", "search").unwrap().unwrap(), "values");

    database.end_command(Some(&end)).unwrap();
    assert_eq!(database.step("Tree", "search").unwrap(), None);
    assert_eq!(database.pieces().unwrap().len(), 1);
    assert_eq!(database.shard().unwrap().unwrap().settings, "settings");
}
