//! Random float expressions: no sound driver fails one, and a driver with wrong products fails most.

use fastrand::Rng;

use crate::common::{Scratch, drivers, text};

const CONSTANTS: [&str; 10] = ["1.0", "2.0", "0.5", "3.0", "0.1", "1e-5", "1000.0", "-1.0", "0.0", "0.3333"];

/// At least one operand of each operation is an input, so that the WGSL compiler folds nothing.
fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return rng.choice(["a", "b", "c", "d"]).unwrap().into();
    }
    let (own, shallower) = (expression(rng, depth - 1), rng.u32(..depth));
    let constant = rng.choice(CONSTANTS).unwrap();
    let other = if rng.u32(..3) == 0 { constant.into() } else { expression(rng, shallower) };
    let (one, other) = if rng.bool() { (&own, &other) } else { (&other, &own) };
    match rng.u32(..20) {
        0..=3 => format!("({one} + {other})"),
        4..=7 => format!("({one} - {other})"),
        8..=12 => format!("({one} * {other})"),
        13 => format!("({one} / (abs({other}) + 0.5))"),
        14 => format!("{}({one}, {other})", rng.choice(["min", "max"]).unwrap()),
        15 => format!("{}({one}, {other}, c)", rng.choice(["fma", "mix"]).unwrap()),
        16 => format!("{}({own})", rng.choice(["-", "abs", "floor", "fract"]).unwrap()),
        17 => format!("{}(abs({own}) + 0.25)", rng.choice(["sqrt", "inverseSqrt", "log2"]).unwrap()),
        18 => format!("select(a, {own}, {one} < {other})"),
        _ => format!("dot(vec2({one}, b), vec2(d, {other}))"),
    }
}

fn check(count: usize) {
    let (scratch, mut rng) = (Scratch::new(), Rng::with_seed(1));
    let expressions: Vec<_> = (0..count).map(|index| expression(&mut rng, 2 + index as u32 % 3)).collect();
    for (index, expression) in expressions.iter().enumerate() {
        let source = format!(
            "@group(0) @binding(0) var<storage> v: array<vec4f, 16>;
            @group(0) @binding(1) var<storage, read_write> out: array<f32, 16>;
            @compute @workgroup_size(16) fn fault_skew(@builtin(local_invocation_index) i: u32) {{
                let a = v[i].x; let b = v[i].y; let c = v[i].z; let d = v[i].w;
                out[i] = {expression};
            }}"
        );
        // A sweep's inputs are sixteenths, with which too much is exact.
        let inputs: Vec<_> =
            (0..16).map(|_| [(); 4].map(|()| (rng.f32() - 0.5) * 10_f32.powi(rng.i32(-1..3)))).collect();
        let case = format!("source = '''{source}'''\n[sweep]\n[init]\nv = {inputs:?}\n[expect]\nout = 'reference'");
        scratch.write(&format!("cases/{index}.toml"), case);
    }
    let with_status = |status: &str| -> Vec<&String> {
        let records = scratch.records().into_iter().filter(|record| record["status"] == status);
        records.map(|record| &expressions[text(&record["id"]).parse::<usize>().unwrap()]).collect()
    };
    for driver in drivers() {
        scratch.run(&["cases", "--driver", driver.to_str().unwrap()]).exits(0);
        let passed = with_status("pass").len();
        println!("{}: {passed} of {count} pass, and the rest are not comparable", driver.display());
        assert!(passed * 10 >= count * 8);
    }
    scratch.on_faulty(&["run", "cases", "--out", "out"]).exits(1);
    let records = scratch.records();
    assert!(records.iter().all(|record| record["status"] != "fail" || record["blame"] == "driver"));
    let (caught, multiplying) = (with_status("fail").len(), expressions.iter().filter(|it| it.contains('*')).count());
    println!("wrong products are caught in {caught} of the {multiplying} that multiply");
    assert!(caught * 10 >= multiplying * 7);
}

#[test]
fn some_expressions_fail_only_where_products_are_wrong() {
    check(100);
}

#[test]
#[ignore = "slow"]
fn two_thousand_expressions_fail_only_where_products_are_wrong() {
    check(2000);
}
