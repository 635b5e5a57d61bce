//! Feeds the parsers mangled text. `FERREL_FUZZ_SECONDS` makes each test go on for that long.

use crate::calendar::{Calendar, Date, Span};
use crate::compute::Hash;
use std::time::Instant;

const CASES: u64 = 3000;
const PIECES: [&str; 32] = [
    "\n",
    "\r",
    " ",
    "\t",
    "'",
    "\"",
    "/",
    "&",
    "$",
    "${",
    "=",
    "!",
    ",",
    "-",
    "+",
    ".",
    ":",
    "e",
    "E",
    "0",
    "9",
    "(",
    "[",
    "é",
    "\u{a0}",
    "\u{feff}",
    "1e400",
    "1e-400",
    "NaN",
    "inf",
    "18446744073709551616",
    "4294967295",
];

/// Calls `test` on seeded variations of the samples. Some must be accepted, and some not.
fn fuzz(samples: &[&str], test: impl Fn(&str) -> bool) {
    let seconds = std::env::var("FERREL_FUZZ_SECONDS").map_or(0, |it| it.parse().unwrap());
    let (started, mut counts) = (Instant::now(), [0_u64; 2]);
    for case in (0..).take_while(|&it| it < CASES || started.elapsed().as_secs() < seconds) {
        let mut draws = (0..).map(|number| Hash::scramble(case, number));
        let mut below = |limit: usize| (draws.next().unwrap() % limit as u64) as usize;
        let mut text: Vec<_> = samples[below(samples.len())].chars().collect();
        for _ in 0..1 << below(4) {
            let start = below(text.len() + 1);
            let reach = 1 << below(7);
            let end = text.len().min(start + below(reach));
            let new: Vec<_> = match below(4) {
                0 => text[below(end + 1).max(end.saturating_sub(200))..end].repeat(2),
                1 => Vec::new(),
                _ => PIECES[below(PIECES.len())].chars().collect(),
            };
            text.splice(start..end, new);
        }
        let text: String = text.into_iter().collect();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(&text)));
        counts[usize::from(outcome.unwrap_or_else(|_| panic!("on {text:?}")))] += 1;
    }
    println!("refused {}, accepted {}", counts[0], counts[1]);
    assert!(counts[0] > 0 && counts[1] > 0);
}

#[test]
fn namelists() {
    let samples = [
        include_str!("../tests/data/eamxx/namelist.nl"),
        "$CTL_NL a=1,2 b='it''s', c=.t. ! d\n$end",
    ];
    fuzz(&samples, |text| crate::settings::namelist::parse(text, "ctl_nl").is_ok());
}

#[test]
fn logs() {
    let line =
        " qv(  1)=   0.1490436289941499E-06  0.2293270640075207E-01  0.3130485544141958E+04\n";
    let ours = |n| {
        format!(
            "step {n}  0001-01-01 0{n}:00:00\n{line} water residual = 1.0e-16\n hash state = {n:016x}\n"
        )
    };
    let homme = |n| format!(" 0:  nstep= {n}  time= {n}.00000 [h]\n 0: {line}");
    let samples = [format!("tracers: qv\n{}{}{}", ours(0), ours(1), ours(2)), homme(1) + &homme(2)];
    let folder = tempfile::tempdir().unwrap();
    let [mangled, first, second] = ["a", "b", "c"].map(|name| folder.path().join(name));
    std::fs::write(&first, &samples[0])
        .and_then(|()| std::fs::write(&second, &samples[1]))
        .unwrap();
    fuzz(&[&samples[0], &samples[1]], |text| {
        std::fs::write(&mangled, text).unwrap();
        [None, Some(&*first), Some(&*second)]
            .map(|other| crate::analysis::diff(&mangled, other).is_ok())[0]
    });
}

#[test]
fn durations_and_dates() {
    fuzz(
        &[
            "1.5 days",
            "6h",
            "12 nmonths",
            "1e3 seconds",
            "2021-10-12 12:30:00",
            "0001-01-01-45000",
            "20211012",
        ],
        |text| {
            if let Ok(date) = text.parse::<Date>() {
                assert_eq!(date.plus_seconds(0, Calendar::Gregorian).stamp().parse(), Ok(date));
            }
            let Ok(span) = text.parse::<Span>() else { return false };
            assert_eq!(span.to_string().parse(), Ok(span));
            assert!(
                span.seconds(Date::default(), Calendar::Gregorian, 3600) >= 0.0
                    && span.as_frequency().0.is_finite()
            );
            true
        },
    );
}
