//! Reads what Rust's test harness prints of each test. Rustdoc prints the same of doctests.

/// As in `test tests::add ... ok`.
pub(crate) struct ResultLine<'a> {
    pub(crate) name: &'a str,
    pub(crate) has_failed: bool,
    /// Whether the line says so. That of a doctest with a program of its own does not.
    pub(crate) should_panic: bool,
}

impl ResultLine<'_> {
    /// `None` also for a test that is ignored.
    pub(crate) fn parse(line: &str) -> Option<ResultLine<'_>> {
        let (title, result) = line.strip_prefix("test ")?.rsplit_once(" ... ")?;
        let name = title.trim_end_matches(" - should panic");
        ["ok", "FAILED"].contains(&result).then(|| ResultLine {
            name,
            has_failed: result == "FAILED",
            should_panic: name != title,
        })
    }

    /// Whether it is of a doctest that is not run.
    pub(crate) fn is_only_compiled(&self) -> bool {
        self.name.ends_with(" - compile") || self.name.ends_with(" - compile fail")
    }
}
