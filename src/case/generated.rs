//! Generated programs as cases. Each is an ordinary TOML case, so a saved one needs no generator.

use super::files::{Location, Text};
use super::toml::{self, Keys, Tree, without_empty_tables};
use super::{Omit, Prepared, Problem};
use crate::generate::{Depth, Launch, NUMBERS, Program, Recipe};
use crate::plan::Place;

const REFERENCE: &str = "reference";
/// No fragment gives this colour, since its second component is the pixel's number.
const CLEAR: u32 = 777_777;
/// Between two depths that a program can write.
const DEPTH_CLEAR: f64 = 0.751_953_125;

pub(super) fn case(id: &str) -> Result<toml::Case, Problem> {
    parse(id, true)
}

/// The same program as spirv-opt gets it, if it does.
pub(super) fn unoptimized(id: &str) -> Option<Prepared> {
    let is_optimized = Program::new(&id.parse().ok()?).lowering().iter().any(|(key, _)| *key == "optimize");
    is_optimized.then(|| parse(id, false).ok()?.prepare(&[], Omit::Nothing, false).ok())?
}

fn parse(id: &str, optimizes: bool) -> Result<toml::Case, Problem> {
    let name = format!("{id} (generated case)");
    let recipe: Recipe = id.parse().map_err(|error| Problem::new(Place::start_of(&name), format!("{error:#}")))?;
    let text = tree(id, &Program::new(&recipe), optimizes).print();
    toml::Case::parse(&Location::built_in(Recipe::CASE.into()), Text::new(name, text))
}

fn tree(id: &str, program: &Program, optimizes: bool) -> Tree {
    let random = |nth: u32| ("random", Tree::from(program.data_seed.wrapping_add(nth)));
    let mut init = vec![("inputs".to_owned(), Tree::table([random(0)]))];
    let numbers = Tree::table((0..NUMBERS).map(|value| (format!("n{value}"), value)));
    init.extend(program.has_numbers().then(|| ("numbers".into(), numbers)));
    let mut expect = Vec::from_iter(program.has_results().then(|| ("results".to_owned(), Tree::from(REFERENCE))));
    for memory in program.memory() {
        // By its name, so that leaving other statements out does not change its values.
        let nth = xxhash_rust::xxh3::xxh3_64(memory.path.as_bytes()) as u32;
        let size = memory.image_size.map(|size| ("size", Tree::list(size)));
        init.push((memory.path.clone(), Tree::table(size.into_iter().chain([random(nth)]))));
        expect.push((memory.path, REFERENCE.into()));
    }
    expect.extend(program.has_tickets().then(|| ("ticket_errors".into(), Tree::table([("all", 0)]))));

    let mut target = Keys::new();
    let step = match program.launch() {
        Launch::Dispatch { groups: [x, y], .. } => [("dispatch", "main".into()), ("groups", Tree::list([x, y, 1]))],
        Launch::Draw(draw) => {
            target.extend([("size", Tree::list(draw.size))]);
            target.extend(draw.has_color.then(|| ("clear", CLEAR.into())));
            target.extend((draw.samples > 1).then(|| ("samples", draw.samples.into())));
            target.extend(draw.depth.map(|_| ("depth", DEPTH_CLEAR.into())));
            expect.extend(draw.has_color.then(|| ("target.color0".into(), REFERENCE.into())));
            // Under early tests, it does not depend on the shader.
            expect
                .extend(draw.depth.filter(|&it| it != Depth::Early).map(|_| ("target.depth".into(), REFERENCE.into())));
            [("draw", "main".into()), ("z", Tree::from(0.25))]
        }
    };
    let lowering = program.lowering().iter().copied().filter(|(key, _)| optimizes || *key != "optimize");
    Tree::table(without_empty_tables(vec![
        ("about", format!("The generated program {id} has one right answer on every device.").as_str().into()),
        ("source", Tree::String(program.wgsl())),
        ("lowering", Tree::table(lowering)),
        ("target", Tree::table(target)),
        ("step", Tree::list([Tree::table(step)])),
        ("init", Tree::table(init)),
        ("expect", Tree::table(expect)),
    ]))
}
