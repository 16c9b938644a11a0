//! Makes long, varied WGSL cases from a seed, in which a driver's fault can hide.
//!
//! Every statement feeds the result, and no result depends on the order of invocations.

use std::fmt::Write;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Compute,
    Fragment,
}

const FUNCTIONS: [&str; 9] = ["mix_bits", "weigh", "classify", "scan", "fold", "settle", "rank", "blend", "resolve"];
/// The first ones call no other, which keeps the work of an invocation small.
const LEAVES: usize = 3;
const MIN_LINES: usize = 200;

const DECLARATIONS: &str = "\
struct Params {
    scale: u32,
    rounds: u32,
    bias: vec2u,
}
struct Item {
    key: u32,
    weight: i32,
    pair: vec2u,
}
struct Stats {
    total: atomic<u32>,
    seen: atomic<u32>,
}
const SALT = 0x9e3779b9u;
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> items: array<Item>;
@group(0) @binding(2) var<storage, read_write> results: array<u32>;
@group(0) @binding(3) var<storage, read_write> stats: Stats;
var<private> history: u32;

fn stir(state: ptr<function, u32>, by: u32) {
    *state = (*state ^ by) * 16777619u;
}
";

const NEIGHBOURS: &str = "\
var<workgroup> tile: array<u32, 32>;
var<workgroup> peak: atomic<i32>;

// Hands each invocation the value of the one opposite.
fn swap_across(lane: u32, value: u32) -> u32 {
    tile[lane] = value;
    workgroupBarrier();
    let theirs = tile[31u - lane];
    workgroupBarrier();
    return theirs;
}
";

struct Writer {
    rng: Rng,
    stage: Stage,
    text: String,
    depth: usize,
    /// The `u32`s in scope.
    values: Vec<String>,
    names: usize,
    callable: usize,
    is_in_loop: bool,
}

/// The shader, and a case that runs it as `haystack.wgsl`.
pub fn case(stage: Stage, seed: u64) -> (String, String) {
    let (rng, text, values) = (Rng::with_seed(seed), DECLARATIONS.into(), Vec::new());
    let mut writer = Writer { rng, stage, text, depth: 0, values, names: 0, callable: 0, is_in_loop: false };
    let mut count = 0;
    while count < FUNCTIONS.len() && (count <= LEAVES || writer.text.lines().count() < MIN_LINES) {
        writer.function(count);
        count += 1;
    }
    writer.entry_point(count);
    let work = match stage {
        Stage::Compute => "[[step]]\ndispatch = 'main'\ngroups = [2, 1, 1]\n[expect]",
        Stage::Fragment => {
            "[lowering]\ndiscard = 'demote'\n[target]\nsize = [8, 4]\n[expect]\n'target.color0' = 'reference'"
        }
    };
    let case = format!(
        "shader = 'haystack.wgsl'
[init]
params = {{ scale = 5, rounds = 3, bias = [7, 11] }}
items = {{ len = 64, random = {seed} }}
results = {{ len = 64, all = 99 }}
{work}
results = 'reference'
stats = 'reference'
"
    );
    (writer.text, case)
}

impl Writer {
    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}{}", "    ".repeat(self.depth), line.as_ref()).unwrap();
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()));
        let (values, is_in_loop) = (self.values.len(), self.is_in_loop);
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.values.truncate(values);
        self.is_in_loop = is_in_loop;
        self.line("}");
    }

    fn function(&mut self, index: usize) {
        self.line("");
        self.callable = if index < LEAVES { 0 } else { LEAVES };
        self.block(format!("fn {}(seed: u32, item: Item) -> u32", FUNCTIONS[index]), |it| {
            it.line("var acc = seed ^ SALT;");
            it.values.extend(["acc", "seed", "item.key", "item.pair.y"].map(String::from));
            it.repetition();
            it.statements(2);
            it.line("return acc;");
        });
    }

    fn entry_point(&mut self, functions: usize) {
        self.line("");
        let (head, index) = match self.stage {
            Stage::Compute => {
                self.line(NEIGHBOURS);
                self.line("@compute @workgroup_size(32)");
                (
                    "fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32)",
                    "id.x",
                )
            }
            Stage::Fragment => {
                self.line("@fragment");
                ("fn main(@builtin(position) at: vec4f) -> @location(0) vec4u", "u32(at.y) * 8u + u32(at.x)")
            }
        };
        self.block(head, |it| {
            it.line(format!("let index = {index};"));
            it.line("let item = items[index];");
            it.line("var acc = item.key;");
            it.values.extend(["acc", "index", "item.pair.x"].map(String::from));
            for (number, function) in FUNCTIONS[..functions].iter().enumerate() {
                let argument = it.value(1);
                it.line(format!("acc += {function}({argument}, item);"));
                if number == functions / 2 {
                    it.midpoint();
                }
            }
            it.statements(1);
            it.line("results[index] = acc + history;");
            if it.stage == Stage::Fragment {
                it.line("return vec4u(acc, history, index, 1u);");
            }
        });
    }

    /// Where invocations meet, or part.
    fn midpoint(&mut self) {
        if self.stage == Stage::Compute {
            self.line("atomicMax(&peak, item.weight);");
            self.line("acc ^= swap_across(lane, acc);");
            self.line("acc += bitcast<u32>(atomicLoad(&peak));");
        } else {
            self.block("for (var probe = 0u; probe < params.rounds; probe++)", |it| {
                it.block("if ((acc >> probe) & 7u) == 5u", |it| it.line("discard;"));
            });
        }
    }

    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.rng.u32(..8) {
                0 => "params.scale".into(),
                1 => "params.bias.x".into(),
                _ => self.values[self.rng.usize(..self.values.len())].clone(),
            };
        }
        let (a, b, small) = (self.value(depth - 1), self.value(0), self.rng.u32(2..14));
        match self.rng.u32(..10) {
            0 => format!("({a} + {b})"),
            1 => format!("({a} ^ ({b} >> {small}u))"),
            2 => format!("({a} * {}u)", 2 * small + 1),
            3 => format!("({a} - {b} % {small}u)"),
            4 => format!("max({a}, {b} << {small}u)"),
            5 => format!("select({a}, {b}, item.weight < {small})"),
            6 => format!("dot(vec2u({a}, {b}), params.bias)"),
            7 => format!("(countOneBits({a}) + {b})"),
            8 => format!("({a} + u32(f32({b} & 255u) * 2.0))"),
            _ => format!("({a} | ({b} & {small}u))"),
        }
    }

    fn condition(&mut self) -> String {
        let (a, b, bit) = (self.value(0), self.value(1), 1 << self.rng.u32(..6));
        match self.rng.u32(..3) {
            0 => format!("(acc & {bit}u) != 0u"),
            1 => format!("{b} % 3u == 1u"),
            _ => format!("{a} > {bit}u && (acc & {bit}u) == 0u"),
        }
    }

    fn statements(&mut self, count: u32) {
        for _ in 0..count {
            match self.rng.u32(..if self.depth < 3 { 9 } else { 1 }) {
                0..=3 => self.simple(),
                4 | 5 => self.branch(),
                6 | 7 => self.switch(),
                _ => self.repetition(),
            }
        }
    }

    fn simple(&mut self) {
        let value = self.value(2);
        let line = match self.rng.u32(..9) {
            0 => format!("stir(&acc, {value});"),
            1 => format!("history ^= {value};"),
            2 | 3 if self.stage == Stage::Compute => format!("atomicAdd(&stats.total, {value});"),
            2..=4 => format!("atomicOr(&stats.seen, 1u << ({value} % 32u));"),
            5 if self.callable > 0 && !self.is_in_loop => {
                format!("acc ^= {}({value}, item);", FUNCTIONS[self.rng.usize(..self.callable)])
            }
            6 => {
                let (name, other) = (self.name("table"), self.value(0));
                self.line(format!("var {name} = array<u32, 3>({value}, {other}, acc);"));
                format!("acc += {name}[acc % 3u];")
            }
            _ => {
                let name = self.name("part");
                self.line(format!("let {name} = {value};"));
                self.values.push(name.clone());
                format!("acc = acc * 31u + {name};")
            }
        };
        self.line(line);
    }

    fn branch(&mut self) {
        let condition = self.condition();
        self.block(format!("if {condition}"), |it| it.statements(2));
        if self.rng.bool() {
            self.block("else", |it| it.statements(1));
        }
    }

    fn switch(&mut self) {
        let selector = self.value(1);
        self.block(format!("switch (acc + {selector}) % 5u"), |it| {
            for head in ["case 0u:", "case 1u:", "case 2u, 4u:", "default:"] {
                it.block(head, Self::simple);
            }
        });
    }

    fn repetition(&mut self) {
        let (turn, limit) = (self.name("turn"), if self.rng.bool() { "params.rounds" } else { "2u" });
        self.block(format!("for (var {turn} = 0u; {turn} < {limit}; {turn}++)"), |it| {
            it.values.push(turn.clone());
            it.is_in_loop = true;
            match it.rng.u32(..3) {
                0 => {
                    let condition = it.condition();
                    it.line("acc = acc * 5u + 1u;");
                    it.block(format!("if {condition}"), |it| it.line("continue;"));
                }
                1 => {
                    let (sum, value) = (it.name("sum"), it.value(1));
                    it.line(format!("var {sum}: u32;"));
                    it.line(format!("{sum} += {value};"));
                    it.line(format!("acc ^= {sum};"));
                }
                _ => it.simple(),
            }
            it.statements(2);
        });
    }
}
