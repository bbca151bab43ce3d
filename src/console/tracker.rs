//! Knows what a command is doing, and when it is time to say so. It reads no clock and prints
//! nothing.

use repok_engine::events::ProgressStep;
use repok_harness::Activity;
use repok_model::grouped;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// A command that has said nothing says what it is doing after this long. A shorter one stays
/// quiet.
const FIRST_LINE: Duration = Duration::from_millis(600);
/// Without a terminal, no silence after that is longer than this.
const LINE_INTERVAL: Duration = Duration::from_secs(10);
/// On a terminal, the bar comes back after this much silence. Sooner, it would flicker between
/// lines.
const BAR_DELAY: Duration = Duration::from_millis(400);
/// The pace of a step's first moments says little about the rest.
const FIRST_ESTIMATE: Duration = Duration::from_secs(1);

pub struct Tracker {
    /// The name of the command, for when nothing more is known.
    command: String,
    started: Instant,
    last_output: Option<Instant>,
    /// The innermost is the last.
    steps: Vec<Arc<ProgressStep>>,
    /// What the harness is doing, and since when it has been busy.
    activity: Option<(Activity, Instant)>,
}

/// What is going on, in words.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub verb: &'static str,
    pub text: String,
    /// From 0 to 1, if that is known.
    pub fraction: Option<f64>,
    pub time_left: Option<Duration>,
}

impl Tracker {
    pub fn new(command: &str, now: Instant) -> Tracker {
        Tracker {
            command: command.into(),
            started: now,
            last_output: None,
            steps: Vec::new(),
            activity: None,
        }
    }

    pub fn note_output(&mut self, now: Instant) {
        self.last_output = Some(now);
    }

    pub fn begin(&mut self, step: Arc<ProgressStep>) {
        self.steps.push(step);
    }

    pub fn end(&mut self, step: &Arc<ProgressStep>) {
        self.steps.retain(|other| !Arc::ptr_eq(other, step));
    }

    pub fn set_activity(&mut self, activity: Option<Activity>, now: Instant) {
        let busy_since = self.activity.as_ref().map_or(now, |(_, since)| *since);
        self.activity = activity.map(|activity| (activity, busy_since));
    }

    /// Whether a plain line should break the silence.
    pub fn is_line_due(&self, now: Instant) -> bool {
        match self.last_output {
            None => now - self.started >= FIRST_LINE,
            Some(last) => now - last >= LINE_INTERVAL,
        }
    }

    /// Whether a terminal should show the bar.
    pub fn is_bar_due(&self, now: Instant) -> bool {
        now - self.last_output.unwrap_or(self.started) >= BAR_DELAY
    }

    pub fn report(&self, now: Instant) -> Report {
        // An estimate is worth more than any detail, so a step that has one comes first.
        if let Some(step) = self.steps.iter().rfind(|step| step.total.is_some()) {
            return step_report(step, now);
        }
        if let Some((activity, since)) = &self.activity {
            return describe(activity).after(now - *since);
        }
        match self.steps.last() {
            Some(step) => step_report(step, now),
            None => {
                Report::new("Running", format!("repok {}", self.command)).after(now - self.started)
            }
        }
    }
}

fn step_report(step: &ProgressStep, now: Instant) -> Report {
    let elapsed = now - step.started;
    let done = step.done.load(Relaxed);
    let report = Report::new(step.verb, &step.text);

    let Some(total) = step.total else {
        return report.after(elapsed);
    };
    if done > total {
        // The pace says nothing of an unknown rest, so no time is promised.
        let text = format!(
            "{}: {} done, past the estimate of {}",
            step.text,
            grouped(done),
            grouped(total)
        );
        return Report::new(step.verb, text).after(elapsed);
    }

    let fraction = done as f64 / total.max(1) as f64;
    let time_left =
        Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - fraction) / fraction);
    match time_left {
        Ok(left) if done < total && elapsed >= FIRST_ESTIMATE => Report {
            text: format!(
                "{}: {}%, about {} left",
                step.text,
                (100.0 * fraction) as u32,
                rounded(left)
            ),
            fraction: Some(fraction),
            time_left: Some(left),
            ..report
        },
        _ => Report {
            fraction: Some(fraction),
            ..report
        }
        .after(elapsed),
    }
}

impl Report {
    fn new(verb: &'static str, text: impl Into<String>) -> Report {
        Report {
            verb,
            text: text.into(),
            fraction: None,
            time_left: None,
        }
    }

    /// Adds the time so far, which shows that the command is alive.
    fn after(self, elapsed: Duration) -> Report {
        if elapsed < Duration::from_secs(1) {
            return self;
        }
        Report {
            text: format!("{}, {} so far", self.text, rounded(elapsed)),
            ..self
        }
    }
}

pub fn describe(activity: &Activity) -> Report {
    match activity {
        Activity::ReadingWorkspace => Report::new("Reading", "the workspace"),
        Activity::CopyingWorkspace => Report::new("Copying", "the workspace"),
        Activity::WaitingForFolder(folder) => Report::new(
            "Waiting",
            format!("for another repok to finish in {}", folder.display()),
        ),
        Activity::WaitingForCargo => {
            Report::new("Waiting", "for another cargo to release its lock")
        }
        Activity::CompilingRuntime => {
            Report::new("Compiling", "repok's runtime (once for each toolchain)")
        }
        Activity::ResolvingDependencies => Report::new("Resolving", "dependencies"),
        Activity::DownloadingDependencies => Report::new("Downloading", "dependencies"),
        Activity::Building => Report::new("Building", "with cargo"),
        Activity::Compiling {
            crates,
            done,
            total,
        } => Report {
            fraction: Some(*done as f64 / (*total).max(1) as f64),
            ..Report::new("Compiling", format!("{crates}: {done} of {total} done"))
        },
    }
}

fn rounded(time: Duration) -> String {
    match time.as_secs_f64().round() as u64 {
        seconds @ ..120 => format!("{} s", seconds.max(1)),
        seconds @ ..7200 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{} h", seconds.saturating_add(1800) / 3600),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn step(started: Instant, done: u64, total: Option<u64>) -> Arc<ProgressStep> {
        Arc::new(ProgressStep {
            verb: "Mutating",
            text: "insert".into(),
            started,
            done: done.into(),
            total,
        })
    }

    fn words(tracker: &Tracker, now: Instant) -> String {
        let report = tracker.report(now);
        format!("{} {}", report.verb, report.text)
    }

    #[test]
    fn a_silent_command_speaks_within_a_second_and_then_every_ten() {
        let start = Instant::now();
        let mut tracker = Tracker::new("run", start);

        let mut spoke_at = Vec::new();
        for millis in (0..25_000).step_by(100) {
            let now = start + Duration::from_millis(millis);
            if tracker.is_line_due(now) {
                tracker.note_output(now);
                spoke_at.push(millis);
            }
        }
        assert_eq!(spoke_at, [600, 10_600, 20_600]);
    }

    #[test]
    fn other_output_puts_off_the_line_and_the_bar() {
        let start = Instant::now();
        let mut tracker = Tracker::new("run", start);
        assert!(!tracker.is_bar_due(start));

        tracker.note_output(start + seconds(8));

        assert!(!tracker.is_bar_due(start + seconds(8)));
        assert!(tracker.is_bar_due(start + seconds(9)));
        assert!(!tracker.is_line_due(start + seconds(17)));
        assert!(tracker.is_line_due(start + seconds(18)));
    }

    #[test]
    fn a_counted_step_estimates_its_time_from_its_pace() {
        let start = Instant::now();
        let after_30_seconds =
            |done, total| step_report(&step(start, done, total), start + seconds(30)).text;

        assert_eq!(
            after_30_seconds(25, Some(100)),
            "insert: 25%, about 90 s left"
        );
        assert_eq!(
            after_30_seconds(1, Some(100)),
            "insert: 1%, about 50 min left"
        );
        assert_eq!(
            after_30_seconds(101, Some(100)),
            "insert: 101 done, past the estimate of 100, 30 s so far"
        );
        for (done, total) in [(0, Some(100)), (0, Some(0)), (1, Some(u64::MAX)), (0, None)] {
            assert_eq!(after_30_seconds(done, total), "insert, 30 s so far");
        }
    }

    #[test]
    fn the_report_is_of_the_most_telling_thing_that_is_going_on() {
        let start = Instant::now();
        let now = start + seconds(5);
        let mut tracker = Tracker::new("run", start);
        assert_eq!(words(&tracker, now), "Running repok run, 5 s so far");

        tracker.begin(step(start, 0, None));
        assert_eq!(words(&tracker, now), "Mutating insert, 5 s so far");

        tracker.set_activity(Some(Activity::Building), start + seconds(2));
        tracker.set_activity(
            Some(Activity::Compiling {
                crates: "syn".into(),
                done: 3,
                total: 9,
            }),
            now,
        );
        assert_eq!(
            words(&tracker, now),
            "Compiling syn: 3 of 9 done, 3 s so far"
        );

        let counted = step(start, 1, Some(2));
        tracker.begin(counted.clone());
        assert_eq!(words(&tracker, now), "Mutating insert: 50%, about 5 s left");

        tracker.end(&counted);
        tracker.set_activity(None, now);
        assert_eq!(words(&tracker, now), "Mutating insert, 5 s so far");
    }
}
