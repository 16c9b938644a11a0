//! Exported cases come to the verdict of the variant that they are from.

use std::collections::BTreeMap;
use std::time::Duration;

use vkassay::case::{Selection, select};
use vkassay::results::Results;
use vkassay::triage::Folder;
use vkassay::triage::repro::{self, ReproSource};
use vkassay::worker::Launcher;

use crate::common::{Scratch, text};

/// By id: the variant's own verdict, then those of its `case.toml` and `case.amber`, and its README.
type Exports = BTreeMap<String, ([Option<String>; 3], String)>;

fn export_and_run(scratch: &Scratch, selection: &Selection, arguments: &[&str]) -> Exports {
    let quick = ["--litmus-instances", "1000"];
    scratch.run(&[arguments, &quick].concat());
    let Results { manifest, records } = Results::load(&scratch.path("out")).unwrap();
    let program = env!("CARGO_BIN_EXE_vkassay").into();
    let launcher = Launcher { program, environment: BTreeMap::new(), stop: Default::default() };
    let (variants, mut exports) = (select(selection).unwrap(), Exports::new());
    for (index, variant) in variants.iter().enumerate() {
        let record = records.iter().find(|record| record.id == variant.id).unwrap();
        let source = ReproSource::new(variant, record, &manifest, Vec::new());
        let folder = Folder::claim(&scratch.path(&format!("repros/{index}"))).unwrap();
        repro::write(&folder, &source, None, &launcher, Duration::from_secs(60)).unwrap();
        let readme = scratch.read(&format!("repros/{index}/README.md"));
        exports.insert(variant.id.clone(), ([Some(record.outcome.status.to_string()), None, None], readme));
    }
    scratch.run(&[&["repros"][..], &quick].concat());
    for record in scratch.records() {
        let (index, file) = text(&record["id"]).split_once('/').unwrap();
        let is_amber = file == "case.amber" || !scratch.path(&format!("repros/{index}/case.toml")).exists();
        let (verdicts, _) = exports.get_mut(&variants[index.parse::<usize>().unwrap()].id).unwrap();
        let earlier = verdicts[1 + usize::from(is_amber)].replace(text(&record["outcome"]).into());
        assert_eq!(earlier, None, "an export has one variant");
    }
    exports
}

fn export_files(scratch: &Scratch, name: &str) -> Exports {
    let select = vec![scratch.path(name).to_str().unwrap().to_owned()];
    export_and_run(scratch, &Selection { select, ..Selection::default() }, &[name])
}

#[test]
#[ignore = "slow"]
fn a_variant_of_every_built_in_file_keeps_its_verdict_in_both_exports() {
    let selection = Selection { sample: 1.try_into().ok(), ..Selection::default() };
    let exports = export_and_run(&Scratch::new(), &selection, &["--sample", "1"]);
    let mut without_amber = 0;
    for (id, ([original, toml, amber], readme)) in &exports {
        // A litmus test's forbidden outcome shows by chance.
        if id.starts_with("litmus/") && [original, toml, amber].iter().any(|it| it.as_deref() == Some("fail")) {
            continue;
        }
        assert_eq!(toml, original, "case.toml of {id}");
        match amber {
            // Amber can check none of these cases' results, and its script says so.
            Some(verdict) if verdict == "error" => assert!(readme.contains(", since Amber"), "{id}\n{readme}"),
            Some(_) => assert_eq!(amber, original, "case.amber of {id}\n{readme}"),
            None => {
                assert!(readme.contains("Amber cannot express this case"), "{id}");
                without_amber += 1;
            }
        }
    }
    assert!(exports.len() > 200 && without_amber * 25 < exports.len(), "{without_amber} have no case.amber");
}

#[test]
fn every_rule_passes_when_right_and_fails_when_one_step_off_in_both_exports() {
    let scratch = Scratch::with("rules.toml", include_str!("rules.toml"));
    let exports = export_files(&scratch, "rules.toml");
    assert!(exports.len() > 30);
    for (id, (verdicts, _)) in exports {
        let want = if id.contains("off=0") { "pass" } else { "fail" };
        assert_eq!(verdicts.each_ref().map(Option::as_deref), [Some(want); 3], "{id}");
    }
}

#[test]
fn an_amber_file_keeps_its_verdict_as_toml_or_says_why_it_has_none() {
    let compute = "#!amber
SHADER compute add GLSL FILE lib/add.comp
BUFFER numbers DATA_TYPE int32 DATA 5 -1 2 3 END
PIPELINE compute adding
  ATTACH add
  BIND BUFFER numbers AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN adding 3 1 1
EXPECT numbers IDX 4 EQ 4 7
EXPECT numbers IDX 12 LT 9
";
    let draw = "#!amber
SHADER vertex corners PASSTHROUGH
SHADER fragment paint GLSL
#version 450
layout(location = 0) out vec4 colour;
void main() { colour = vec4(2.0, 0.2, 0.0, 1.0); }
END
BUFFER picture FORMAT B8G8R8A8_UNORM
PIPELINE graphics painting
  ATTACH corners
  ATTACH paint
  BIND BUFFER picture AS color LOCATION 0
  FRAMEBUFFER_SIZE 4 4
END
RUN painting DRAW_RECT POS 0 0 SIZE 4 4
EXPECT picture IDX 1 0 SIZE 2 4 EQ_RGBA 255 51 0 255
";
    let add = "#version 450
layout(binding = 1) buffer Numbers { int step; int all[]; };
void main() { all[gl_WorkGroupID.x] += step; }";
    let scratch = Scratch::new();
    scratch.write("in/lib/add.comp", add).write("in/compute_pass.amber", compute).write("in/draw_pass.amber", draw);
    scratch.write("in/equal_fail.amber", compute.replace("EQ 4 7", "EQ 4 8"));
    scratch.write("in/less_fail.amber", compute.replace("LT 9", "LT 8"));
    scratch.write("in/draw_fail.amber", draw.replace(" 51 ", " 52 "));
    scratch.write("in/part_fail.amber", draw.replace("POS 0 0 SIZE 4 4", "POS 0 0 SIZE 2 2"));
    for (id, ([original, toml, amber], readme)) in export_files(&scratch, "in") {
        assert_eq!(original.as_deref(), id.split('_').nth(1));
        assert_eq!(amber, original, "{id}");
        match id.as_str() {
            "part_fail" => assert!(toml.is_none() && readme.contains("There is no `case.toml`"), "{readme}"),
            _ => assert_eq!(toml, original, "{id}\n{readme}"),
        }
    }
}
