//! Each rule, on plain bytes.

use serde_json::{Value, json};

use super::*;
use crate::plan::{
    Axis, AxisKind, Buffer, Copies, Format, Layout, Member, Number, Place, Plan, Scalar, ScalarKind, Tolerance, View,
    Wanted,
};

const PAIR: fn() -> Layout = || Layout::vector(Scalar::U32, 2, 4);

fn check(element: Layout, len: usize, rule: Rule) -> Check {
    let axis = Axis { kind: AxisKind::Index, first: 0, len, stride: element.size() };
    let view = View { axes: vec![axis], ..View::whole("out", element) };
    Check {
        place: Place::start_of("case.toml"),
        snapshot: 0,
        view,
        copies: None,
        rule,
        tolerance: Tolerance::default(),
    }
}

fn ints(values: &[i128]) -> Wanted {
    values.iter().map(|&value| Some(Number::Int(value))).collect()
}

fn floats(values: &[f64]) -> Wanted {
    values.iter().map(|&value| Some(Number::Float(value))).collect()
}

fn job(checks: Vec<Check>) -> Job {
    Job { plan: Plan::default(), checks, assumes: Vec::new(), litmus: None }
}

fn mismatches(job: &Job, readback: &Readback) -> Vec<Mismatch> {
    match judge(job, readback) {
        Verdict::Pass => Vec::new(),
        Verdict::Fail(mismatches) => mismatches,
    }
}

fn mismatch<T: bytemuck::Pod>(check: Check, values: &[T]) -> Option<Mismatch> {
    let readback = Readback { snapshots: vec![bytemuck::cast_slice(values).to_vec()], ..Readback::default() };
    mismatches(&job(vec![check]), &readback).pop()
}

/// `[path, want, got, count, of]`, or null for a pass.
fn facts<T: bytemuck::Pod>(check: Check, values: &[T]) -> Value {
    json!(mismatch(check, values).map(|found| json!([found.path, found.want, found.got, found.count, found.of])))
}

fn u32_facts(rule: Rule, values: &[u32]) -> Value {
    facts(check(Layout::scalar(Scalar::U32), values.len(), rule), values)
}

fn f32_holds(rule: Rule, tolerance: Tolerance, values: &[f32]) -> bool {
    mismatch(Check { tolerance, ..check(Layout::scalar(Scalar::F32), values.len(), rule) }, values).is_none()
}

const EXACT: Tolerance = Tolerance { ulp: None, abs: None };

fn ulp(ulp: u64) -> Tolerance {
    Tolerance { ulp: Some(ulp), abs: None }
}

#[test]
fn a_failure_names_the_first_wrong_element_and_counts_them_all() {
    assert_eq!(u32_facts(Rule::Equal(ints(&[1, 2, 3, 4])), &[1, 2, 3, 4]), Value::Null);
    assert_eq!(u32_facts(Rule::Equal(ints(&[1, 2, 3, 4])), &[1, 9, 3, 9]), json!(["out[1]", 2, 9, 2, 4]));
    assert_eq!(u32_facts(Rule::Equal(ints(&[7])), &[7, 7, 8]), json!(["out[2]", 7, 8, 1, 3]));
}

#[test]
fn padding_and_free_scalars_are_not_compared() {
    let member = |name: &str, offset, layout| Member { name: name.to_owned(), offset, layout };
    let item = Layout::Struct(vec![member("free", 0, Layout::scalar(Scalar::U32)), member("pair", 8, PAIR())]);
    let check = check(item, 1, Rule::Equal([vec![None], ints(&[1, 2])].concat()));
    assert_eq!(facts(check.clone(), &[5u32, 6, 1, 2]), Value::Null);
    assert_eq!(facts(check, &[5u32, 6, 1, 3]), json!(["out[0].pair[1]", 2, 3, 1, 1]));
}

#[test]
fn integers_that_share_a_double_still_differ() {
    let check = check(Layout::scalar(Scalar::U64), 1, Rule::Equal(ints(&[u64::MAX.into()])));
    assert_eq!(facts(check, &[u64::MAX - 1]), json!(["out[0]", u64::MAX, u64::MAX - 1, 1, 1]));
}

#[test]
fn the_zeros_are_equal_and_neighbouring_floats_are_not() {
    assert!(f32_holds(Rule::Equal(floats(&[0.0])), EXACT, &[-0.0]));
    assert!(f32_holds(Rule::Permutation(floats(&[0.0, -1.0])), EXACT, &[-1.0, -0.0]));
    assert!(!f32_holds(Rule::Equal(floats(&[1.0])), EXACT, &[1.0f32.next_up()]));
}

#[test]
fn a_nan_matches_only_an_expected_nan() {
    let loose = Tolerance { ulp: Some(u64::MAX), abs: Some(f64::INFINITY) };
    assert!(f32_holds(Rule::Equal(floats(&[f64::NAN])), EXACT, &[f32::from_bits(0xffc0_0123)]));
    assert!(!f32_holds(Rule::Equal(floats(&[f64::NAN])), loose, &[1.0]));
    for rule in [Rule::Equal, Rule::AtLeast, Rule::AtMost, Rule::Sum, Rule::Permutation, |one| Rule::OneOf(vec![one])] {
        assert!(f32_holds(rule(floats(&[1.0])), loose, &[1.0]));
        assert!(!f32_holds(rule(floats(&[1.0])), loose, &[f32::NAN]));
    }
}

#[test]
fn ulps_are_counted_in_the_width_of_the_scalar_and_across_zero() {
    let near = |want: f32, ulps, got| f32_holds(Rule::Equal(floats(&[want.into()])), ulp(ulps), &[got]);
    assert!(near(1.0, 2, 1.0f32.next_up().next_up()));
    assert!(!near(1.0, 1, 1.0f32.next_up().next_up()));
    assert!(near(0.0f32.next_up(), 2, 0.0f32.next_down()));
    assert!(!near(1.0, 1000, -1.0));
    assert!(!near(f32::MAX, 1, f32::INFINITY));
    let half = check(Layout::scalar(Scalar::new(ScalarKind::Float, 16)), 2, Rule::Equal(floats(&[1.0])));
    let found = facts(Check { tolerance: ulp(1), ..half }, &[0x3c01u16, 0x3c02]);
    assert_eq!(found, json!(["out[1]", "1.0 within 1 ulp", 1.0019531, 1, 2]));
}

#[test]
fn a_tolerance_widens_choices_and_sums_but_not_bounds() {
    let half = Tolerance { ulp: None, abs: Some(0.5) };
    assert!(f32_holds(Rule::OneOf(vec![floats(&[1.0]), floats(&[5.0])]), half, &[5.5, 0.5]));
    assert!(f32_holds(Rule::Sum(floats(&[3.0])), half, &[1.0, 2.5]));
    assert!(!f32_holds(Rule::Sum(floats(&[3.0])), half, &[1.25, 2.5]));
    assert!(!f32_holds(Rule::AtLeast(floats(&[1.0])), half, &[0.75]));
}

#[test]
fn a_normalised_value_may_round_either_way_but_an_exact_code_may_not_move() {
    let codes = |want: f32| {
        let check = check(Format::R8unorm.texel(1), 1, Rule::Equal(floats(&[want.into()])));
        (0..=u8::MAX).filter(|&code| mismatch(check.clone(), &[code]).is_none()).collect::<Vec<_>>()
    };
    assert_eq!([codes(0.5), codes(0.2), codes(1.0)], [vec![127, 128], vec![51], vec![255]]);
}

#[test]
fn bounds_include_their_ends() {
    assert_eq!(u32_facts(Rule::AtLeast(ints(&[2])), &[2, 3, 1]), json!(["out[2]", "at least 2", 1, 1, 3]));
    assert_eq!(u32_facts(Rule::AtMost(ints(&[2])), &[2, 3, 1]), json!(["out[1]", "at most 2", 3, 1, 3]));
}

#[test]
fn an_element_cannot_mix_two_choices() {
    let check = check(PAIR(), 2, Rule::OneOf(vec![ints(&[1, 2]), ints(&[3, 4])]));
    assert_eq!(facts(check, &[3u32, 4, 1, 4]), json!(["out[1]", "one of (1, 2), (3, 4)", "(1, 4)", 1, 2]));
}

#[test]
fn a_sum_does_not_wrap() {
    assert_eq!(u32_facts(Rule::Sum(ints(&[1])), &[u32::MAX, 2]), json!(["sum of out", 1, (1u64 << 32) + 1, 1, 1]));
    assert_eq!(u32_facts(Rule::Sum(ints(&[(1 << 32) + 1])), &[u32::MAX, 2]), Value::Null);
    let pairs = check(PAIR(), 2, Rule::Sum(ints(&[4, 7])));
    assert_eq!(facts(pairs, &[1u32, 2, 3, 4]), json!(["sum of out[..][1]", 7, 6, 1, 1]));
}

#[test]
fn a_ticket_drawn_twice_fails_even_when_the_sum_is_right() {
    let tickets = || Rule::Permutation(ints(&[0, 1, 2, 3]));
    assert_eq!(u32_facts(tickets(), &[2, 0, 3, 1]), Value::Null);
    assert_eq!(u32_facts(tickets(), &[0, 0, 3, 3]), json!(["out", "a permutation with 1, 2", "0, 3 instead", 2, 4]));
}

#[test]
fn a_permutation_moves_whole_elements() {
    let check = check(PAIR(), 2, Rule::Permutation(ints(&[1, 2, 3, 4])));
    assert!(mismatch(check.clone(), &[3u32, 4, 1, 2]).is_none());
    assert!(mismatch(check, &[1u32, 4, 3, 2]).is_some());
}

#[test]
fn a_free_element_of_a_permutation_stands_for_one_value() {
    let rule = || Rule::Permutation([ints(&[1, 2]), vec![None]].concat());
    assert_eq!(u32_facts(rule(), &[9, 2, 1]), Value::Null);
    assert_ne!(u32_facts(rule(), &[9, 9, 1]), Value::Null);
}

#[test]
fn a_long_permutation_quotes_a_few_values() {
    let found = u32_facts(Rule::Permutation(ints(&Vec::from_iter(0..100_000))), &vec![0; 100_000]);
    assert_eq!(found[1], "a permutation with 1, 2, 3, 4, 5, 6, 7, 8 and 99991 more");
}

#[test]
fn every_listed_copy_must_match_on_its_own() {
    let copies = Some(Copies { owner: crate::plan::Owner::Invocation, indices: 1..4, stride: 8 });
    let copied = |rule| Check { copies: copies.clone(), ..check(Layout::scalar(Scalar::U32), 1, rule) };
    let words = [0u32, 0, 5, 0, 6, 0, 4];
    assert_eq!(facts(copied(Rule::Equal(ints(&[5]))), &words), json!(["out[0] (invocation 2)", 5, 6, 2, 3]));
    assert_eq!(facts(copied(Rule::Sum(ints(&[5]))), &words), json!(["sum of out (invocation 2)", 5, 6, 2, 3]));
    assert_eq!(facts(copied(Rule::Permutation(ints(&[5]))), &words)[3], 2);
    assert_eq!(facts(copied(Rule::Equal(ints(&[5]))), &words[..6]), json!(["out", "28 bytes", "24 bytes", 1, 1]));
}

#[test]
fn a_picture_shows_the_texels_round_the_first_wrong_one() {
    let view = View::image("image", [20, 3, 2], Format::R8uint.texel(1), 1);
    let mut texels = [0u8; 120];
    texels[60 + 20 + 18] = 9;
    let found = mismatch(Check { view, ..check(PAIR(), 0, Rule::Equal(ints(&[0]))) }, &texels).unwrap();
    assert_eq!(found.path, "image[x=18, y=1, z=1]");
    let picture = found.picture.unwrap();
    assert_eq!((picture.x, picture.y, picture.rows.len(), picture.rows[0].len()), (12, 0, 3, 8));
    assert_eq!(picture.rows[1][6], Pixel { want: "0".to_owned(), got: "9".to_owned(), wrong: true });
    assert_eq!(picture.rows.iter().flatten().filter(|pixel| pixel.wrong).count(), 1);
}

#[test]
fn wanted_values_that_do_not_fit_the_view_fail() {
    assert_eq!(u32_facts(Rule::Equal(ints(&[1, 1])), &[1, 1, 1]), json!(["out", "2 scalars", "3 scalars", 1, 1]));
}

#[test]
fn validation_errors_and_stray_writes_lead_a_capped_list() {
    let mut job = job(vec![check(PAIR(), 1, Rule::Equal(ints(&[0, 0]))); 100]);
    job.plan.buffers.push(Buffer { name: "out".to_owned(), bytes: Vec::new() });
    let readback = Readback {
        snapshots: Vec::new(),
        stray_writes: vec![StrayWrite { buffer: 0, offset: -4, want: 165, got: 0, count: 4 }],
        validation_errors: vec!["a hazard".to_owned()],
    };
    let found = mismatches(&job, &readback);
    assert_eq!(found.len(), MAX_MISMATCHES);
    assert_eq!(found[0].got, "a hazard");
    assert_eq!(found[1].path, "guard byte at offset -4, outside out");
    assert_eq!((&found[2].want, &found[2].place), (&json!("a snapshot"), &Some(Place::start_of("case.toml"))));
}

#[test]
fn a_narrow_float_channel_may_round_either_way_but_an_exact_one_may_not_move() {
    let codes = |want: f64| {
        let check = check(Format::R16float.texel(1), 1, Rule::Equal(floats(&[want])));
        (0x3000..0x4000u16).filter(|&code| mismatch(check.clone(), &[code]).is_none()).collect::<Vec<_>>()
    };
    assert_eq!([codes(0.7), codes(0.5)], [vec![0x3999, 0x399a], vec![0x3800]]);
}

#[test]
fn a_half_passes_a_probe_as_it_is_or_as_amber_reads_it() {
    use crate::plan::{Probe, Relation};
    let equals = |want: f64, bits: u16| {
        let probe = Probe { wanted: floats(&[want]), relation: Relation::Equal, margins: Vec::new(), is_srgb: false };
        let half = Layout::scalar(Scalar::new(ScalarKind::Float, 16));
        mismatch(check(half, 1, Rule::Probe(probe)), &[bits]).is_none()
    };
    assert!(equals(0.0, 0x03ff) && equals(2f64.powi(-24), 1) && !equals(0.0, 0x0400));
    assert!(equals(-65536.0, 0xfc00) && equals(f64::INFINITY, 0x7c00) && !equals(65536.0, 0xfc00));
}
