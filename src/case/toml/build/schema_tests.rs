//! Compares `schemas/case.schema.json` with the keys and words that the parser takes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ASSUMPTIONS, images, rules, steps, sweep, target, values};
use crate::case::toml::litmus;
use crate::case::toml::template::{KEYS, LITMUS_KEYS};
use crate::shader::Lowering;

/// The keys of the object, or the strings of the list, at `pointer`.
fn words(pointer: &str) -> Option<BTreeSet<String>> {
    let schema: Value = serde_json::from_str(crate::case::SCHEMA).unwrap();
    Some(match schema.pointer(pointer)? {
        Value::Object(object) => object.keys().cloned().collect(),
        list => serde_json::from_value(list.clone()).unwrap(),
    })
}

#[track_caller]
fn has(pointer: &str, parsed: &[&[&str]]) {
    assert_eq!(words(pointer), Some(parsed.concat().into_iter().map(String::from).collect()), "{pointer}");
}

#[test]
fn the_schema_has_the_parsers_keys() {
    has("/properties", &[KEYS]);
    has("/then/propertyNames/enum", &[LITMUS_KEYS]);
    has("/properties/lowering/properties", &[Lowering::KEYS]);
    has("/properties/litmus/properties", &[litmus::read::KEYS]);
    has("/properties/sweep/properties", &[sweep::KEYS]);
    has("/properties/target/properties", &[&target::KEYS, &target::COLOR_KEYS]);
    has("/definitions/color/properties", &[target::ATTACHMENT_KEYS]);
    has("/definitions/depth/properties", &[target::DEPTH_KEYS]);
    has("/definitions/init/properties", &[&values::FILL_KEYS, &images::IMAGE_KEYS, &images::SAMPLER_KEYS]);
    has("/definitions/expect/properties", &[rules::KEYS]);
    for (_, kind, keys) in steps::KINDS {
        has(&format!("/definitions/{kind}/properties"), &[&[kind], steps::COMMON_KEYS, keys]);
    }
}

#[test]
fn the_schema_has_the_parsers_assumptions_and_lowerings() {
    let assumptions: Vec<_> = ASSUMPTIONS.iter().map(|(name, ())| *name).collect();
    has("/properties/assumes/items/anyOf/0/enum", &[&assumptions]);
    for key in Lowering::KEYS.iter().filter(|key| **key != "loop_limit") {
        let refusal = Lowering::default().set(key, "?").unwrap_err();
        let taken: Vec<_> = refusal.split_once("which takes ").unwrap().1.split(", ").collect();
        has(&format!("/properties/lowering/properties/{key}/anyOf/0/enum"), &[&taken]);
        has(&format!("/properties/lowering/properties/{key}/anyOf/1/items/enum"), &[&taken]);
    }
}
