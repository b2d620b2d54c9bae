//! The files of the store, one on each line: two records, the step between them, and a list of
//! inputs. Each gets a sound checksum, as if it came from a store that someone else has written.

use size_check_budget::config::{Amount, ImageConfig, RegionConfig, Stated};
use size_check_budget::stored::{Inputs, Record, Sealed, Step, seal_bytes};
use size_check_report::About;
use size_check_report::timeline::{Commit, Measure, Timeline};

use crate::image::answer;
use crate::reports::verify;

/// Enough for a forecast.
const COMMITS: i64 = 12;

pub fn run(input: &[u8]) -> bool {
    // The first line of a file is read before its checksum is known.
    Record::open("name", input).ok();
    let mut lines = input.split(|&byte| byte == b'\n');
    let mut next = || lines.next().unwrap_or_default();
    let (older, newer) = (open::<Record>(next()), open::<Record>(next()));
    let (step, _) = (open::<Step>(next()).unwrap_or_default(), open::<Inputs>(next()));
    let Some((older, newer)) = older.zip(newer) else { return false };

    let max = Some(Stated::typed(Amount::Share { numerator: 9, denominator: 10 }));
    let region = RegionConfig { name: "flash".into(), max, ..RegionConfig::default() };
    let config = ImageConfig { regions: vec![region], ..ImageConfig::default() };
    let commit = |index: i64| Commit {
        id: format!("{index:040x}"),
        subject: "Change".into(),
        time: index * 100_000,
        day: "2000-01-01".into(),
    };
    let sample = |index: i64| match (older.result.clone(), index + 1 == COMMITS) {
        (Ok(older), true) => {
            let newer = newer.result.clone()?;
            Ok(Measure::after(&config, &newer, (&commit(index - 1), &older), &step))
        }
        (older, _) => Ok(Measure::first(&config, &older?)),
    };
    let timeline = Timeline::new((0..COMMITS).map(|it| (commit(it), Some(sample(it)))).collect());
    verify(answer(About::default(), Ok(timeline)));
    true
}

fn open<T: Sealed + PartialEq>(json: &[u8]) -> Option<T> {
    let item = T::open("name", &seal_bytes("name", json)).ok()?;
    assert!(T::open("name", &item.seal("name")).is_ok_and(|again| again == item));
    Some(item)
}
