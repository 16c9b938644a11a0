//! Writes what surrounds a program's tree: its declarations, and the start and the end of its entry point.

use super::build::{Storage, Variable, fold};
use super::kind::Atomic;
use super::region::{Region, Role, Space};
use super::swarm::{Depth, Draw, Launch, Swarm};
use super::tree::{self, Census, Tree};
use super::types::{RECORD, Scalar, Type, WORD, checksum};

/// `inputs` has this many random `vec4<u32>`.
pub const INPUT_ROWS: u32 = 16;
/// Member K of `numbers` holds K. In most programs, no compiler knows that.
pub const NUMBERS: u32 = 8;

/// The lines that end the entry point, once all else is in `trace`.
pub fn exit(swarm: &Swarm) -> Vec<String> {
    let stored = has_results(swarm).then_some("trace").into_iter().chain(swarm.sets_aside().then_some("aside"));
    let store = stored.map(|name| format!("results[id].{name} = {name};"));
    let Launch::Draw(draw) = swarm.launch else { return store.chain(["return;".into()]).collect() };
    let mut members = Vec::from_iter(draw.has_color.then_some("vec2(trace, id)"));
    members.extend((draw.depth == Some(Depth::Written)).then_some("f32(trace % 251u) * 0.00390625"));
    members.extend(draw.writes_mask.then_some("trace % 13u"));
    let output = if members.is_empty() { String::new() } else { format!(" Output({})", members.join(", ")) };
    store.chain([format!("return{output};")]).collect()
}

pub fn has_results(swarm: &Swarm) -> bool {
    !swarm.spaces.is_empty()
}

pub struct Shell<'a> {
    pub swarm: &'a Swarm,
    pub tree: &'a Tree,
    pub census: &'a Census,
    /// Of the entry point.
    pub variables: &'a [Variable],
}

impl Shell<'_> {
    pub fn wgsl(&self) -> String {
        let mut code = Vec::new();
        for callee in self.census.callees.iter().map(|&at| &self.tree.callees[at]) {
            code.extend(["", &callee.header]);
            tree::lines(&callee.body, &mut code);
            code.push("}");
        }
        let mut main = Vec::new();
        tree::lines(&self.tree.main, &mut main);
        let mentions = |word| code.iter().chain(&main).any(|line| line.contains(word));
        let has_subgroups = mentions("subgroup_lane");
        let has_records = mentions("Record") || self.census.regions.iter().any(|it| it.element == Type::Record);
        let (start, end) = (self.start(has_subgroups), self.end());
        let declarations = self.declarations(has_subgroups, has_records);
        let before = declarations.iter().map(String::as_str).chain(code).chain([""]);
        indented(before.chain(start.iter().map(String::as_str)).chain(main).chain(end.iter().map(String::as_str)))
    }

    fn regions(&self, space: Space) -> impl Iterator<Item = Region> {
        self.census.regions.iter().copied().filter(move |region| region.space == space)
    }

    pub fn tickets(&self) -> impl Iterator<Item = Region> {
        self.census.regions.iter().copied().filter(|region| region.role == Role::Tickets)
    }

    /// Those that the workgroup copies to its results.
    fn copied(&self) -> impl Iterator<Item = Region> {
        self.regions(Space::Workgroup).filter(|region| region.role != Role::Tickets)
    }

    /// The private variables that say which cell an invocation owns.
    fn slots(&self) -> impl Iterator<Item = &'static str> {
        let has_owners = |&space: &Space| self.regions(space).any(Region::is_owned);
        let is_compute = matches!(self.swarm.launch, Launch::Dispatch { .. });
        [Space::Storage, Space::Workgroup, Space::Image]
            .into_iter()
            .filter(move |it| is_compute && has_owners(it))
            .map(Space::slot)
    }

    fn declarations(&self, has_subgroups: bool, has_records: bool) -> Vec<String> {
        let Swarm { launch, input_space, .. } = self.swarm;
        let mut lines = Vec::from_iter(self.swarm.has_small_types.then(|| "enable f16;".to_owned()));
        let mut declare_struct = |name: &str, members: Vec<(String, String)>| {
            let members = Vec::from_iter(members.iter().map(|(name, ty)| format!("{name}: {ty}"))).join(", ");
            lines.extend((!members.is_empty()).then(|| format!("struct {name} {{ {members} }}")));
        };
        let record = RECORD.iter().filter(|_| has_records);
        declare_struct("Record", record.map(|(name, ty)| (name.to_string(), ty.to_string())).collect());
        declare_struct("Numbers", (0..NUMBERS).map(|value| (format!("n{value}"), WORD.to_string())).collect());
        let results = self.variables.iter().map(|it| (it.name.to_string(), stored_type(it.ty).to_string()));
        let regions = self.copied().chain(self.tickets());
        let results = results.chain(regions.map(|region| (region.name(), region.element.to_string())));
        let aside = self.swarm.sets_aside().then_some("aside");
        let results = results.chain(aside.map(|name| (name.into(), WORD.to_string())));
        declare_struct("Result", results.filter(|_| has_results(self.swarm)).collect());
        declare_struct(
            "Memory",
            self.regions(Space::Storage).map(|it| (it.name(), it.declared_type(self.swarm))).collect(),
        );
        if let Launch::Draw(draw) = launch {
            let members = [
                ("@location(0) color", "vec2<u32>", draw.has_color),
                ("@builtin(frag_depth) depth", "f32", draw.depth == Some(Depth::Written)),
                ("@builtin(sample_mask) mask", "u32", draw.writes_mask),
            ];
            let members = members.into_iter().filter(|(.., is_present)| *is_present);
            declare_struct("Output", members.map(|(name, ty, _)| (name.into(), ty.into())).collect());
        }

        let (written, invocations) = ("var<storage, read_write>", launch.invocations());
        let mut bound = vec![format!("var<{input_space}> inputs: array<vec4<u32>, {INPUT_ROWS}>")];
        if self.swarm.has_known_numbers {
            let values = Vec::from_iter((0..NUMBERS).map(|value| format!("{value}u")));
            lines.push(format!("const numbers = Numbers({});", values.join(", ")));
        } else {
            bound.push(format!("var<{input_space}> numbers: Numbers"));
        }
        bound.extend(has_results(self.swarm).then(|| format!("{written} results: array<Result, {invocations}>")));
        bound.extend(self.regions(Space::Storage).next().map(|_| format!("{written} memory: Memory")));
        bound.extend(self.tickets().next().map(|_| format!("{written} ticket_errors: array<u32, {invocations}>")));
        bound.extend(
            self.regions(Space::Image).map(|it| format!("var {}: {}", it.name(), it.declared_type(self.swarm))),
        );
        lines.extend(
            bound.iter().zip(0..).map(|(variable, binding)| format!("@group(0) @binding({binding}) {variable};")),
        );

        let shared = self.regions(Space::Workgroup);
        lines.extend(shared.map(|it| format!("var<workgroup> {}: {};", it.name(), it.declared_type(self.swarm))));
        let group = matches!(launch, Launch::Dispatch { .. }).then_some("group");
        let words = ["id", "lane"]
            .into_iter()
            .chain(group)
            .chain(aside)
            .chain(has_subgroups.then_some("subgroup_lane"))
            .chain(self.slots());
        lines.extend(words.map(|name| format!("var<private> {name}: u32;")));
        let private = self.variables.iter().filter(|variable| variable.storage == Storage::Private);
        lines.extend(private.map(|Variable { name, ty, .. }| format!("var<private> {name}: {ty};")));
        lines
    }

    fn start(&self, has_subgroups: bool) -> Vec<String> {
        let subgroup = if has_subgroups { ", @builtin(subgroup_invocation_id) in_subgroup: u32" } else { "" };
        let mut lines = match self.swarm.launch {
            Launch::Dispatch { size: [x, y, z], groups } => {
                vec![
                    format!("@compute @workgroup_size({x}, {y}, {z})"),
                    format!(
                        "fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) at: vec3<u32>{subgroup}) {{"
                    ),
                    "lane = index;".into(),
                    format!("group = at.y * {}u + at.x;", groups[0]),
                    format!("id = group * {}u + lane;", x * y * z),
                ]
            }
            Launch::Draw(Draw { size: [width, _], depth, has_color, .. }) => vec![
                format!("@fragment{}", if depth == Some(Depth::Early) { " @early_depth_test(force)" } else { "" }),
                format!(
                    "fn main(@builtin(position) at: vec4<f32>{subgroup}){} {{",
                    if has_color || depth == Some(Depth::Written) { " -> Output" } else { "" }
                ),
                format!("id = u32(at.y) * {}u + u32(at.x);", width.next_multiple_of(2)),
                "lane = id;".into(),
            ],
        };
        lines.extend(has_subgroups.then(|| "subgroup_lane = in_subgroup;".into()));
        lines.extend(self.slots().map(|slot| format!("{slot} = lane;")));
        lines.push(format!("trace = id * 2654435761u + inputs[id % {INPUT_ROWS}u].x;"));

        // From zero, a minimum or an `and` would change little.
        let needs_values = |it: &Region| matches!(it.role, Role::Contended(Atomic::Min | Atomic::And));
        let filled = Vec::from_iter(self.copied().filter(|it| self.swarm.fills_workgroup_memory || needs_values(it)));
        for region in &filled {
            let store = region.store("lane", &region.element.of_words(&mut || "trace".into()));
            lines.push(format!("if lane < {}u {{ {store} }}", region.size(self.swarm)[0]));
        }
        lines.extend(filled.first().map(|_| Space::Workgroup.barrier().into()));
        lines
    }

    fn end(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(self.regions(Space::Workgroup).next().map(|_| Space::Workgroup.barrier().into()));
        for region in self.copied() {
            let value = region.load(&format!("lane % {}u", region.size(self.swarm)[0]));
            lines.push(format!("results[id].{} = {value};", region.name()));
        }
        for region in self.tickets() {
            let (drawn, is_storage) = (format!("drawn_{}", region.name()), region.space == Space::Storage);
            let [counter, sum] = region.ticket_cells().map(|cell| region.load(cell));
            lines.extend(is_storage.then(|| Space::Storage.barrier().into()));
            lines.extend([
                format!("let {drawn} = {counter};"),
                format!("results[id].{} = {drawn};", region.name()),
                format!("ticket_errors[id] |= {sum} - {drawn} * {drawn};"),
            ]);
        }
        if has_results(self.swarm) {
            let store = |Variable { name, ty, .. }: &Variable| match *ty == stored_type(*ty) {
                true => format!("results[id].{name} = {name};"),
                false => format!("results[id].{name} = {};", checksum(ty.words(name))),
            };
            // The first is `trace`, which the exit stores.
            lines.extend(self.variables[1..].iter().map(store));
        } else {
            lines.extend(fold(self.variables));
        }
        lines.extend(exit(self.swarm).into_iter().filter(|line| line != "return;").chain(["}".into()]));
        lines
    }
}

/// A buffer cannot hold a `bool`, and needs another feature for an `f16`.
fn stored_type(ty: Type) -> Type {
    if matches!(ty.component(), Some(Scalar::Bool | Scalar::F16)) { WORD } else { ty }
}

fn indented<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in lines {
        depth -= usize::from(line.starts_with('}'));
        text.extend(std::iter::repeat_n("    ", depth).chain([line, "\n"]));
        depth += usize::from(line.ends_with('{'));
    }
    text
}
