//! Turns the live mutants into a list that is worth reading: by function, with the surest gaps first,
//! and with one entry for the mutants that one test would kill.

use repok_model::mutant::{Mutant, Status};
use repok_model::remark::{Remark, Worth};
use repok_model::{counted, grouped};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most characters of each side of a survivor's change.
const WIDEST_CODE: usize = 60;
/// In a list that has no room for all, no function takes more lines, so that it does not crowd out the others.
const LINES_PER_FUNCTION: usize = 3;
/// A list of up to this many entries has room for the doubtful ones.
const SHORT_LIST: usize = 12;

/// Which live mutants are listed. The equivalent ones never are.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Surest,
    All,
}

#[derive(Default)]
pub struct Triage {
    /// Those that have entries, the surest first.
    pub functions: Vec<Function>,
    pub equivalent: Vec<Survivor>,
    /// How many others have no entry, by what they are worth.
    pub unlisted: BTreeMap<Worth, u64>,
}

pub struct Function {
    pub file: String,
    pub name: String,
    pub killed: u64,
    /// Whether no test enters it.
    pub is_unreached: bool,
    /// In the order of the source.
    pub survivors: Vec<Survivor>,
}

#[derive(Clone)]
pub struct Survivor {
    pub mutant: Mutant,
    pub status: Status,
    pub remark: Remark,
    /// The others that it stands for.
    pub folded: Vec<Mutant>,
}

/// The survivors of one function that a list has room for.
pub struct Listed<'a> {
    pub function: &'a Function,
    pub survivors: Vec<&'a Survivor>,
}

/// A list of survivors that is cut to a length.
pub struct Excerpt<'a> {
    pub functions: Vec<Listed<'a>>,
    /// The number of mutants whose entries it has no room for.
    pub left_out: u64,
}

/// What tests have made of one function's mutants.
#[derive(Default)]
struct Tested<'a> {
    killed: u64,
    /// Those that some test has run.
    reached: Vec<&'a Mutant>,
    survivors: Vec<Survivor>,
}

impl Triage {
    /// The `survivors` are among the `judged` mutants.
    pub fn new<'a>(
        judged: impl Iterator<Item = (&'a Mutant, Status)>,
        survivors: Vec<Survivor>,
        extent: Extent,
    ) -> Triage {
        let key = |mutant: &Mutant| (mutant.location.file.clone(), mutant.function.clone());
        let mut by_function: BTreeMap<_, Tested> = BTreeMap::new();
        for (mutant, status) in judged.filter(|(_, status)| *status < Status::Unreached) {
            let tested = by_function.entry(key(mutant)).or_default();
            tested.killed += u64::from(status.is_killed());
            tested.reached.push(mutant);
        }

        let mut triage = Triage::default();
        for survivor in survivors {
            match survivor.remark.worth {
                Worth::Equivalent => triage.equivalent.push(survivor),
                Worth::Minor if extent == Extent::Surest => triage.leave_out(&survivor),
                _ => by_function
                    .entry(key(&survivor.mutant))
                    .or_default()
                    .survivors
                    .push(survivor),
            }
        }

        for ((file, name), tested) in by_function {
            triage.functions.push(Function {
                file,
                name,
                killed: tested.killed,
                is_unreached: tested.reached.is_empty(),
                survivors: folded(tested.survivors, &tested.reached),
            });
        }
        if extent == Extent::Surest && triage.lines() > SHORT_LIST {
            triage.leave_out_doubtful();
        }

        triage
            .functions
            .retain(|function| !function.survivors.is_empty());
        triage.functions.sort_by_cached_key(Function::rank);
        triage
    }

    /// Entries on at most `lines` lines. A function that no test reaches takes one line.
    pub fn excerpt(&self, lines: usize) -> Excerpt<'_> {
        let share = if self.lines() <= lines {
            lines
        } else {
            LINES_PER_FUNCTION
        };
        let mut excerpt = Excerpt {
            functions: Vec::new(),
            left_out: self.functions.iter().map(Function::survived).sum(),
        };

        let mut room = lines;
        for function in &self.functions {
            let survivors = function.most_telling(share.min(room));
            if survivors.is_empty() {
                break;
            }
            room -= survivors.len();
            excerpt.left_out -= survivors.iter().map(|it| it.count()).sum::<u64>();
            excerpt.functions.push(Listed {
                function,
                survivors,
            });
        }
        excerpt
    }

    /// Says what has no entry, as in "3 that may be equivalent". `None` if there is nothing.
    pub fn unlisted_in_words(&self) -> Option<String> {
        let parts = self.unlisted.iter().map(|(worth, &count)| match worth {
            Worth::Minor => format!("{} in capacities, logs and messages", grouped(count)),
            _ => format!("{} that may be equivalent", grouped(count)),
        });
        Some(Vec::from_iter(parts).join(", and ")).filter(|text| !text.is_empty())
    }

    fn lines(&self) -> usize {
        self.functions
            .iter()
            .map(|function| function.survivors.len())
            .sum()
    }

    fn leave_out(&mut self, survivor: &Survivor) {
        *self.unlisted.entry(survivor.remark.worth).or_default() += survivor.count();
    }

    fn leave_out_doubtful(&mut self) {
        let mut doubtful = Vec::new();
        for function in &mut self.functions {
            doubtful.extend(
                function
                    .survivors
                    .extract_if(.., |it| it.remark.worth == Worth::Doubtful),
            );
        }
        for survivor in &doubtful {
            self.leave_out(survivor);
        }
    }
}

/// One function's entries.
fn folded(mut survivors: Vec<Survivor>, reached: &[&Mutant]) -> Vec<Survivor> {
    survivors.sort_by_key(|it| {
        let removes = it.removes_code();
        (
            start(&it.mutant),
            Reverse(it.mutant.end()),
            !removes,
            it.remark.worth,
        )
    });

    let mut entries: Vec<Survivor> = Vec::new();
    for survivor in survivors {
        match entries
            .iter_mut()
            .rfind(|entry| entry.stands_for(&survivor, reached))
        {
            Some(entry) => entry.folded.push(survivor.mutant),
            None => entries.push(survivor),
        }
    }
    entries
}

fn start(mutant: &Mutant) -> (u32, u32) {
    (mutant.location.line, mutant.location.column)
}

impl Function {
    /// The mutants that its entries stand for.
    pub fn survived(&self) -> u64 {
        self.survivors.iter().map(Survivor::count).sum()
    }

    /// The less, the surer it is that a test is missing, and the more that test would kill.
    fn rank(&self) -> impl Ord + use<> {
        let surest = self.survivors.iter().map(Survivor::rank).min();
        let gaps = self
            .survivors
            .iter()
            .filter(|it| it.remark.worth == Worth::Gap);
        (
            !self.is_unreached,
            surest,
            Reverse(gaps.map(Survivor::count).sum::<u64>()),
        )
    }

    /// The surest entries, in the order of the source.
    fn most_telling(&self, count: usize) -> Vec<&Survivor> {
        let mut survivors: Vec<&Survivor> = self.survivors.iter().collect();
        survivors.sort_by_key(|survivor| (survivor.rank(), Reverse(survivor.count())));
        survivors.truncate(count);
        survivors.sort_by_key(|survivor| &survivor.mutant.location);
        survivors
    }
}

impl Listed<'_> {
    /// As in `3 of 20 survivors`. `None` if all are listed.
    pub fn share(&self) -> Option<String> {
        let listed: u64 = self.survivors.iter().map(|survivor| survivor.count()).sum();
        let all = self.function.survived();
        (listed < all).then(|| format!("{} of {}", grouped(listed), counted(all, "survivor")))
    }
}

impl Survivor {
    pub fn new(mutant: &Mutant, status: Status, remark: Remark) -> Survivor {
        Survivor {
            mutant: mutant.clone(),
            status,
            remark,
            folded: Vec::new(),
        }
    }

    pub fn change(&self) -> crate::Change {
        crate::Change::of(&self.mutant, WIDEST_CODE)
    }

    pub fn is_unreached(&self) -> bool {
        self.status == Status::Unreached
    }

    /// The mutants that it stands for, with its own.
    pub fn count(&self) -> u64 {
        1 + self.folded.len() as u64
    }

    /// What is known of it beside its change, as in "unreached; with 2 more".
    pub fn aside(&self) -> Option<String> {
        let mut parts = Vec::new();
        parts.extend(self.is_unreached().then(|| "unreached".to_string()));
        parts.extend(Some(self.remark.reason.clone()).filter(|reason| !reason.is_empty()));
        parts.extend((self.count() > 1).then(|| format!("with {} more", self.folded.len())));
        Some(parts.join("; ")).filter(|text| !text.is_empty())
    }

    /// A body that can be replaced as a whole is the surest gap, and then code that no test runs.
    fn rank(&self) -> impl Ord + use<> {
        let has_unreached = self.is_unreached() || self.mutant.end().0 < self.last_line();
        (self.remark.worth, !self.replaces_body(), !has_unreached)
    }

    /// Of all the mutants that it stands for.
    pub fn last_line(&self) -> u32 {
        let mutants = self.folded.iter().chain([&self.mutant]);
        mutants
            .map(|mutant| mutant.end().0)
            .max()
            .unwrap_or_default()
    }

    fn replaces_body(&self) -> bool {
        self.mutant.operator == "return"
    }

    /// If such a mutant lives, it says little more that changes inside its code live too.
    fn removes_code(&self) -> bool {
        self.mutant.replacement.is_empty() || self.mutant.operator == "condition"
    }

    /// `later` does not start before it. `reached` has the function's mutants that tests have run.
    fn stands_for(&self, later: &Survivor, reached: &[&Mutant]) -> bool {
        let implies_inner = self.removes_code() && !self.is_unreached();
        if later.mutant.end() <= self.mutant.end()
            && (implies_inner || self.remark.worth <= later.remark.worth)
        {
            return true;
        }

        // Code that no test runs is one gap, together with the condition that keeps the tests from it.
        let is_entrance = self.mutant.operator == "condition"
            && self.remark.worth == Worth::Gap
            && later.mutant.location.line <= self.last_line() + 1;
        let between = self.mutant.end()..start(&later.mutant);
        later.is_unreached()
            && (self.is_unreached() || is_entrance)
            && !reached
                .iter()
                .any(|mutant| between.contains(&start(mutant)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::mutant;
    use Status::{Alive, Killed, Unreached};

    /// A mutant of `f`, on this line and from this column on.
    fn at(line: u32, column: u32, change: [&str; 2], status: Status, worth: Worth) -> Survivor {
        let mut mutant = mutant("f", line, change[0], change[1], status).mutant;
        mutant.location.column = column;
        Survivor::new(&mutant, status, Remark::new(worth, ""))
    }

    fn triage(all: &[Survivor], extent: Extent) -> Triage {
        let survivors = all.iter().filter(|it| it.status.is_alive()).cloned();
        Triage::new(
            all.iter().map(|it| (&it.mutant, it.status)),
            survivors.collect(),
            extent,
        )
    }

    /// The line of each entry, and the mutants that it stands for.
    fn entries(triage: &Triage) -> Vec<(u32, u64)> {
        let survivors = triage.functions.iter().flat_map(|it| &it.survivors);
        survivors
            .map(|it| (it.mutant.location.line, it.count()))
            .collect()
    }

    #[test]
    fn one_change_in_several_spellings_is_one_entry_and_so_is_a_stretch_that_no_test_runs() {
        let all = [
            at(1, 1, ["x -= 1", "x *= 1"], Alive, Worth::Gap),
            at(1, 1, ["x -= 1;", ""], Alive, Worth::Gap),
            at(1, 6, ["1", "0"], Alive, Worth::Gap),
            at(3, 1, ["a", "b"], Unreached, Worth::Gap),
            at(4, 1, ["a", "b"], Unreached, Worth::Gap),
            at(5, 1, ["a", "b"], Killed, Worth::Gap),
            at(6, 1, ["a", "b"], Unreached, Worth::Gap),
        ];
        let triage = triage(&all, Extent::Surest);

        assert_eq!(entries(&triage), [(1, 3), (3, 2), (6, 1)]);
        assert_eq!(triage.functions[0].survivors[0].mutant.replacement, "");
    }

    #[test]
    fn a_long_list_loses_the_doubtful_entries() {
        let doubtful = (1..=20).map(|line| at(line, 1, ["a", "b"], Alive, Worth::Doubtful));
        let mut all: Vec<Survivor> = doubtful.collect();
        all.push(at(30, 1, ["a", "b"], Alive, Worth::Gap));
        all.push(at(31, 1, ["a", "b"], Alive, Worth::Minor));
        all.push(at(32, 1, ["a", "b"], Alive, Worth::Equivalent));

        let surest = triage(&all, Extent::Surest);
        assert_eq!(entries(&surest), [(30, 1)]);
        assert_eq!(
            surest.unlisted,
            [(Worth::Doubtful, 20), (Worth::Minor, 1)].into()
        );
        assert_eq!(entries(&triage(&all, Extent::All)).len(), 22);
    }
}
