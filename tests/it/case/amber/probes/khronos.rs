//! A Khronos file that passes must fail once one of its expected values is out of its tolerance.

use std::fs;

use regex::Regex;

use super::{amber_passes, run};
use crate::common::{outside, text};

const SAMPLE: usize = 10;

/// Each form's pattern, which captures one value, with how far that must move.
fn changed(script: &str, random: &mut fastrand::Rng) -> Option<String> {
    const FORMS: [&str; 4] = [
        r"(?m)^EXPECT \S+ +IDX +\d+ +EQ +(?<value>-?\d{1,6})(?: |$)",
        r"(?m)^EXPECT \S+ +IDX +\d+ +TOLERANCE +(?<tolerance>0\.\d+) +EQ +(?<value>-?\d{1,3}\.\d+)(?: |$)",
        r"(?m)^EXPECT .* EQ_RGBA +(?<value>\d+) +\d+ +\d+ +\d+ *$",
        r"(?m)^probe ssbo u?int .*== +(?<value>\d{1,6})(?: |$)",
    ];
    let forms = FORMS.map(|form| Regex::new(form).unwrap());
    let found = random.choice(forms.iter().flat_map(|form| form.captures_iter(script)).collect::<Vec<_>>())?;
    let value: f64 = found["value"].parse().unwrap();
    // The device's value may lie at the far edge of the tolerance.
    let moved = match found.name("tolerance") {
        Some(tolerance) => format!("{:.9}", value + 2.1 * tolerance.as_str().parse::<f64>().unwrap() + 1e-3),
        None => (value as i64 ^ 2).to_string(),
    };
    let mut script = script.to_owned();
    script.replace_range(found.name("value").unwrap().range(), &moved);
    Some(script)
}

#[test]
#[ignore = "needs VKASSAY_TEST_KHRONOS"]
fn a_sample_fails_with_one_value_changed() {
    let folder = outside("VKASSAY_TEST_KHRONOS");
    let verdicts = fs::read_to_string(folder.join("amber-verdicts.tsv")).unwrap();
    let mut rows: Vec<Vec<_>> = verdicts.lines().map(|line| line.split('\t').collect()).collect();
    rows.retain(|row| row[3..] == ["pass", "pass"] && !row[1].contains("geom") && !row[1].contains("tess"));
    // Amber runs these without asking whether the device has their formats and sample counts.
    rows.retain(|row| !row[0].contains("multisample") && !row[0].contains("texel_buffer"));
    let mut random = fastrand::Rng::with_seed(7);
    random.shuffle(&mut rows);
    let small = Regex::new(r"FRAMEBUFFER_SIZE 1?\d 1?\d\b").unwrap();
    let sample = rows.iter().filter_map(|row| {
        // Blame runs the reference, which takes long over fuzzed shaders and large targets.
        let script = fs::read_to_string(folder.join(row[0])).unwrap();
        if script.len() >= 8000 || (row[1] != "compute" && !small.is_match(&script)) || row[0].contains("graphicsfuzz")
        {
            return None;
        }
        Some((row, changed(&script, &mut random)?, script))
    });
    let sample: Vec<_> = sample.take(SAMPLE).collect();
    assert_eq!(sample.len(), SAMPLE);
    let scratch = run(sample.iter().flat_map(|(_, changed, original)| [original.clone(), changed.clone()]), &[]);
    for (index, (row, ..)) in sample.iter().enumerate() {
        let [original, changed] = [2 * index, 2 * index + 1].map(|id| scratch.record(&id.to_string()));
        assert_eq!([text(&original["status"]), text(&changed["status"])], ["pass", "fail"], "{}: {changed}", row[0]);
        assert_ne!(changed["blame"], "driver", "{}", row[0]);
        let changed_file = format!("scripts/{}.amber", 2 * index + 1);
        assert_ne!(amber_passes(&scratch, &changed_file, row[2]), Some(true), "{}", row[0]);
    }
}
