//! A crash or a hang says where in the driver it is.

use std::process::Command;

use serde_json::Value;

use crate::common::{Finish, Scratch, faulty_case, faulty_driver, text};

const DRIVER: &str = "libfaulty_driver.so";

/// Each case is named after its faults.
fn scratch_with(settings: &str, cases: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for faults in cases {
        let markers: Vec<_> = faults.split('-').map(|fault| format!("fault_{fault}")).collect();
        scratch.write(&format!("cases/{faults}.toml"), format!("{settings}\n{}", faulty_case(&markers.join("_"))));
    }
    scratch
}

const RUN: [&str; 4] = ["run", "cases", "--out", "out"];

fn frames(record: &Value) -> &[Value] {
    record["stack"].as_array().unwrap_or_else(|| panic!("no stack in {record}"))
}

/// The name of a function in the driver's `crash.rs`, `libc`, or else the library or the kind of frame.
fn places(record: &Value) -> Vec<&str> {
    let mut places = Vec::new();
    for frame in frames(record) {
        places.push(match (frame["library"].as_str(), frame["symbol"].as_str()) {
            (Some(DRIVER), Some(symbol)) => symbol.trim_start_matches("faulty_driver::crash::"),
            (Some(library), _) if library.starts_with("libc.") => "libc",
            (library, _) => library.unwrap_or(text(&frame["kind"])),
        });
    }
    places.dedup();
    places
}

#[test]
fn each_kind_of_crash_keeps_its_signal_and_names_its_function_on_any_thread() {
    let crashes: [(&str, &str, &[&str]); 7] = [
        ("segfault", "SIGSEGV", &["segfault", "commit"]),
        ("abort", "SIGABRT", &["libc", "fail_assertion", "commit"]),
        ("bus", "SIGBUS", &["read_past_file", "commit"]),
        ("trap", "SIGTRAP", &["libc", "trap", "commit"]),
        ("double_free", "SIGABRT", &["libc", "free_twice", "commit"]),
        ("wild_jump", "SIGSEGV", &["wild", "call", "commit"]),
        ("bad_code", "SIGILL", &["generated"]),
    ];
    let names = crashes.map(|(fault, ..)| [fault.to_owned(), format!("{fault}-on_thread")]);
    let scratch = scratch_with("", &names.iter().flatten().map(String::as_str).collect::<Vec<_>>());
    scratch.on_faulty(&RUN).exits(1);
    for ((_, signal, top), names) in crashes.iter().zip(&names) {
        for record in names.iter().map(|name| scratch.record(name)) {
            assert_eq!([&record["status"], &record["signal"]], ["crash", signal], "{record}");
            assert!(places(&record).starts_with(top), "{record}");
            assert!(!places(&record).contains(&"vkassay"), "{record}");
        }
    }
    assert!(places(&scratch.record("segfault")).contains(&"faulty_driver::work::create_shader_module"));
}

#[test]
fn endless_recursion_has_a_bounded_stack_and_keeps_rusts_message() {
    let scratch = scratch_with("", &["overflow", "overflow-on_thread"]);
    scratch.on_faulty(&RUN).exits(1).says("times)");
    for (name, signal) in [("overflow", "SIGABRT"), ("overflow-on_thread", "SIGSEGV")] {
        let record = scratch.record(name);
        assert_eq!((text(&record["signal"]), places(&record), frames(&record).len()), (signal, vec!["recurse"], 32));
    }
    assert!(text(&scratch.record("overflow")["output"]).contains("has overflowed its stack"));
}

#[test]
fn a_hang_names_the_busy_thread_or_else_the_one_that_called_the_driver() {
    let scratch = scratch_with("timeout = 0.5", &["spin", "spin-on_thread", "hang_compile"]);
    scratch.on_faulty(&[&RUN[..], &["--jobs", "3"]].concat()).exits(1);
    assert!(scratch.records().iter().all(|record| record["status"] == "timeout"));
    for name in ["spin", "spin-on_thread"] {
        assert!(places(&scratch.record(name)).starts_with(&["spin", "commit"]), "{}", scratch.record(name));
    }
    let waiting = scratch.record("hang_compile");
    assert!(places(&waiting).contains(&"faulty_driver::work::create_shader_module"), "{waiting}");
}

#[test]
fn a_drivers_own_handler_still_works_and_can_pass_a_crash_on() {
    let scratch = scratch_with("", &["track_writes", "track_writes-segfault"]);
    scratch.on_faulty(&RUN).exits(1);
    assert_eq!(scratch.sorted_statuses(), ["track_writes pass", "track_writes-segfault crash"]);
    assert!(scratch.record("track_writes")["stack"].is_null());
    assert_eq!(places(&scratch.record("track_writes-segfault"))[..2], ["segfault", "commit"]);
}

#[test]
fn a_limit_on_file_sizes_costs_the_stack_and_not_the_signal() {
    let scratch = scratch_with("", &["segfault"]);
    let vkassay = scratch.faulty_command(&RUN);
    let mut limited = scratch.program("prlimit");
    limited.args(["--fsize=500000".as_ref(), vkassay.get_program()]).args(vkassay.get_args());
    limited.envs(vkassay.get_envs().filter_map(|(name, value)| Some((name, value?)))).finish().exits(1);
    assert_eq!(scratch.record("segfault")["signal"], "SIGSEGV");
}

#[test]
fn a_stack_is_the_same_in_every_run_and_addr2line_finds_its_lines() {
    let scratch = scratch_with("", &["abort"]);
    let [first, second] = [(); 2].map(|()| {
        scratch.on_faulty(&RUN).exits(1);
        scratch.record("abort")
    });
    assert_eq!(frames(&first), frames(&second));

    let library = faulty_driver().with_file_name(DRIVER);
    let output_of = |tool: &str, arguments: [&str; 2]| Command::new(tool).args(arguments).arg(&library).finish().stdout;
    let top = frames(&first).iter().find(|frame| frame["library"] == DRIVER).unwrap();
    let line = include_str!("../../../examples/faulty_driver/crash.rs").lines().position(|it| it.contains("abort()"));
    let found = output_of("addr2line", [&format!("{:#x}", top["offset"].as_u64().unwrap()), "-e"]);
    assert!(found.trim_end().ends_with(&format!("crash.rs:{}", line.unwrap() + 1)), "{found}");
    let symbol = format!("{:016x} t {}", top["function"].as_u64().unwrap(), text(&top["symbol"]));
    assert!(output_of("nm", ["--demangle", "--defined-only"]).to_lowercase().contains(&symbol), "{symbol}");
    assert!(output_of("readelf", ["--notes", "--wide"]).contains(text(&top["build_id"])));
}

#[test]
fn a_stripped_driver_has_the_same_offsets_and_no_wrong_symbols() {
    let scratch = scratch_with("", &["segfault"]);
    scratch.on_faulty(&RUN).exits(1);
    let mut want = frames(&scratch.record("segfault")).to_vec();
    let own = want.iter_mut().filter(|frame| frame["library"] == DRIVER);
    own.for_each(|frame| _ = frame.as_object_mut().unwrap().remove("symbol").unwrap());

    scratch.program("strip").arg(faulty_driver().with_file_name(DRIVER)).args(["-o", DRIVER]).finish().exits(0);
    let icd = serde_json::json!({ "api_version": "1.3.0", "library_path": scratch.path(DRIVER) });
    scratch.write("icd.json", serde_json::json!({ "file_format_version": "1.0.0", "ICD": icd }).to_string());
    scratch.on_faulty(&[&RUN[..], &["--driver", "icd.json"]].concat()).exits(1);
    assert_eq!(frames(&scratch.record("segfault")), want);
}

#[test]
fn the_reports_and_a_repro_show_the_stack() {
    let scratch = scratch_with("", &["abort"]);
    let finished = scratch.on_faulty(&RUN).exits(1);
    scratch.on_faulty(&["repro", "cases/abort.toml", "--out", "repro"]).exits(0);
    let record = scratch.record("abort");
    let top = frames(&record).iter().find(|frame| frame["library"] == DRIVER).unwrap();
    let line = format!("{DRIVER}+{:#x} faulty_driver::crash::fail_assertion", top["offset"].as_u64().unwrap());
    finished.says(&line).says(text(&top["build_id"]));
    for file in ["out/index.html", "out/junit.xml", "out/summary.md", "repro/README.md"] {
        assert!(scratch.read(file).contains(&line), "{file}");
    }
}

#[test]
fn a_driver_that_crashes_as_it_opens_says_where() {
    let scratch = scratch_with("", &["noise"]);
    let finished = scratch.faulty_command(&RUN).env("FAULTY_DRIVER_FATAL_OPENING", "segfault").finish();
    finished.exits(2).says("while loading the driver").says("faulty_driver::crash::segfault");
}

#[test]
fn the_reducer_does_not_slip_to_a_crash_in_another_place() {
    // Without the variable, the same signal comes in the same phase, from the wild jump.
    let case = faulty_case("fault_wild_jump").replace("answer", "fault_segfault");
    let scratch = Scratch::with("a.toml", case);
    scratch.on_faulty(&["reduce", "a.toml", "--out", "small"]).exits(0).says("SIGSEGV at libfaulty_driver.so+0x");
    assert!(scratch.read("small/README.md").contains("faulty_driver::crash::segfault"));
}
