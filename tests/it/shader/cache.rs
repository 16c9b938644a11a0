//! A compilation gives the same result, whatever was compiled before it.

use std::thread;

use vkassay::plan::{Number, Scalar, Stage};
use vkassay::shader::{Entry, Language, Lowering, ParseOptions, Request, Shader, Varying, Version, covering_triangle};

use super::{Ask, COMP, FRAG};

const WGSL: &str = "
    override scale = 1.0;
    var<workgroup> total: f32;
    var<private> spare: u32;
    @group(0) @binding(0) var<storage, read_write> data: array<f32>;
    fn helper() { data[0] = scale; }
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { data[i] = total + scale; }
    @compute @workgroup_size(1) fn other() { helper(); }";

/// Each input must give its own result, and the same one as on a new thread, whose caches are empty.
fn assert_each_misses<T: Sync>(inputs: &[T], make: impl Fn(&T) -> Vec<u32> + Sync) {
    let alone = |input| thread::scope(|scope| scope.spawn(|| make(input)).join().unwrap());
    let wanted: Vec<_> = inputs.iter().map(alone).collect();
    for at in (0..inputs.len()).chain((0..inputs.len()).rev()) {
        assert!(!wanted[..at].contains(&wanted[at]), "input {at} is like an earlier one");
        assert!(make(&inputs[at]) == wanted[at], "input {at} got another's result");
    }
}

fn entry_words(shader: &Shader, constants: &[(String, Number)], at: usize) -> Vec<u32> {
    let (name, stage) = shader.entry_points().remove(at);
    let (entry, lowering) = (Entry::Named(name, stage), &Lowering::default());
    shader.compile(&Request { entry, constants, lowering, watch: &[], groups: [1; 3] }).unwrap().program.words
}

#[test]
fn a_source_is_parsed_again_for_another_text_language_or_version_and_for_lines() {
    let (glsl, changed) = ("#version 450\nvoid main() {}", WGSL.replace("total + scale", "total - scale"));
    let inputs = [
        (COMP, glsl, Version::Default, false),
        (FRAG, glsl, Version::Default, false),
        (Language::Glsl(Stage::Vertex), glsl, Version::Default, false),
        (COMP, glsl, Version::Minor(5), false),
        (Language::Wgsl, WGSL, Version::Default, false),
        (Language::Wgsl, WGSL, Version::Default, true),
        (Language::Wgsl, &changed, Version::Default, false),
    ];
    assert_each_misses(&inputs, |&(language, text, version, with_lines)| {
        entry_words(
            &Shader::parse_as(language, text.as_bytes(), ParseOptions { version, with_lines, is_known_valid: false })
                .unwrap(),
            &[],
            0,
        )
    });
}

#[test]
fn wgsl_is_translated_again_for_each_part_of_a_request() {
    let asks = [
        Ask::default(),
        Ask { call: Some("helper"), ..Ask::default() },
        Ask { constants: &[("scale", 2)], ..Ask::default() },
        Ask { watch: &["spare"], ..Ask::default() },
        Ask { lowering: &[("index", "unchecked")], ..Ask::default() },
        Ask { lowering: &[("workgroup_init", "native")], ..Ask::default() },
        Ask { lowering: &[("memory", "vulkan")], ..Ask::default() },
        Ask { lowering: &[("optimize", "performance")], ..Ask::default() },
    ];
    assert_each_misses(&asks, |ask| ask.compile(Language::Wgsl, WGSL).unwrap().program.words);
    assert_each_misses(&[(0.0, 1), (-0.0, 1), (0.0, 0)], |&(scale, entry)| {
        let shader = Shader::parse(Language::Wgsl, WGSL.as_bytes()).unwrap();
        entry_words(&shader, &[("scale".into(), Number::Float(scale))], entry)
    });
}

#[test]
fn the_covering_triangle_is_made_again_for_other_bits() {
    let inputs = [(0, 0.0, 0.0), (1, 0.0, 0.0), (0, -0.0, 0.0), (0, 0.0, 0.5)];
    assert_each_misses(&inputs, |&(location, value, z)| {
        let varying = Varying { location, component: 0, scalar: Scalar::F32, components: 1 };
        covering_triangle(&[(varying, vec![Number::Float(value)])], z).unwrap().program.words
    });
}

#[test]
fn a_module_that_differs_from_an_accepted_one_in_one_word_is_validated() {
    let mut words = super::compile(COMP, "#version 450\nvoid main() {}").unwrap().program.words;
    assert!(Shader::parse(Language::Binary, bytemuck::cast_slice(&words)).is_ok());
    // The bound of the ids.
    words[3] = 2;
    assert!(Shader::parse(Language::Binary, bytemuck::cast_slice(&words)).is_err());
}
