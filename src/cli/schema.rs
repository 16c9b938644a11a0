//! `vkassay schema`.

use anyhow::Result;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;

use super::config::Config;
use super::{Exit, print};
use crate::case;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Which files the schema is for
    kind: Kind,
}

#[derive(Clone, clap::ValueEnum)]
enum Kind {
    /// TOML cases
    Case,
    /// runner.toml
    Runner,
}

pub(super) fn main(Arguments { kind }: Arguments) -> Result<Exit> {
    match kind {
        Kind::Case => print(case::SCHEMA)?,
        Kind::Runner => print(&(serde_json::to_string_pretty(&runner())? + "\n"))?,
    };
    Ok(Exit::AsExpected)
}

/// Draft 7 is the latest that the TOML editors all read.
fn runner() -> Schema {
    // A field's default only means that another profile or the built-in file decides.
    let without_default = |schema: &mut Schema| drop(schema.remove("default"));
    SchemaSettings::draft07()
        .with_transform(RecursiveTransform(without_default))
        .into_generator()
        .into_root_schema_for::<Config>()
}
