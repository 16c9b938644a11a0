//! Runs one compute shader on a device and on the reference, and compares what they wrote.

use std::ops::Range;

use vkassay::plan::{Binding, Descriptor, Leaf, Number, Pipeline, Plan, Scalar, Source, Stage, Step, Work};
use vkassay::reference::{self, Execution, World};
use vkassay::shader::{Entry, Language, Lowering, Request, Shader};
use vkassay::vulkan::Engine;

/// Adds a dispatch of `invocations`, with each descriptor at the binding of its index.
pub fn dispatch(plan: &mut Plan, language: Language, source: &str, descriptors: &[Descriptor], invocations: usize) {
    let entry = Entry::Named("main".into(), Stage::Compute);
    let groups = [invocations as u32 / 64, 1, 1];
    let request = Request { entry, constants: &[], lowering: &Lowering::default(), watch: &[], groups };
    let compiled = Shader::parse(language, source.as_bytes()).and_then(|shader| shader.compile(&request));
    let compiled = compiled.unwrap_or_else(|error| panic!("{error:?}"));
    let bindings = descriptors.iter().zip(0..).map(|(&it, binding)| Binding::new(0, binding, vec![it]));
    let (program, workgroup_size) = (compiled.program, compiled.workgroup_size);
    plan.needs.extend(&compiled.needs);
    plan.steps.push(Step::Dispatch { pipeline: plan.pipelines.len(), groups });
    plan.pipelines.push(Pipeline {
        work: Work::Compute { program, workgroup_size },
        bindings: bindings.collect(),
        push_constants: Vec::new(),
    });
    // The first buffer is the input.
    for buffer in 1..plan.buffers.len() {
        plan.snapshot(Source::Buffer(buffer));
    }
}

pub struct Results {
    pub device: Vec<Vec<u8>>,
    pub reference: Execution,
}

/// How the results of one instruction compared.
#[derive(Debug, Default)]
pub struct Tally {
    /// Undefined, or with no bound tight enough to tell a wrong result.
    pub open: usize,
    pub agreed: usize,
    pub differences: Vec<String>,
}

impl Results {
    pub fn of(engine: &mut Engine, plan: &Plan) -> Self {
        let device = engine.execute(plan, &mut drop).unwrap().snapshots;
        Self { device, reference: reference::run(plan, &World::nth(0, plan)).unwrap() }
    }

    /// The device's value, then the reference's.
    pub fn values(&self, snapshot: usize, leaf: Leaf) -> [Number; 2] {
        [leaf.read(&self.device[snapshot]), leaf.read(&self.reference.readback.snapshots[snapshot])]
    }

    pub fn compare(
        &self,
        tally: &mut Tally,
        snapshot: usize,
        scalar: Scalar,
        index: usize,
        inputs: impl Fn() -> String,
    ) {
        let offset = index * scalar.bytes();
        let (taints, errors) = (&self.reference.taints[snapshot], &self.reference.errors[snapshot]);
        let next: Option<&(Range<usize>, usize)> = taints.get(taints.partition_point(|(bytes, _)| bytes.end <= offset));
        let tainted = next.is_some_and(|(bytes, _)| bytes.start < offset + scalar.bytes());
        let error = errors.binary_search_by_key(&offset, |&(at, _)| at).map_or(0.0, |found| f64::from(errors[found].1));
        let [got, want] = self.values(snapshot, Leaf::new(offset, scalar));
        let same = got == want || (got.as_f64().is_nan() && want.as_f64().is_nan());
        let agree = same || (!scalar.is_integer() && (got.as_f64() - want.as_f64()).abs() <= error);
        if tainted || error.is_infinite() {
            tally.open += 1;
        } else if !agree {
            tally.differences.push(format!("{}: got {got}, want {want} ± {error:e}", inputs()));
        } else if error > 0.1 * want.as_f64().abs().max(1.0) {
            tally.open += 1;
        } else {
            tally.agreed += 1;
        }
    }
}

/// Fails on a difference, or where so much was left open that agreement says little. `known` are the
/// drivers that are at fault, each with the start of the names where.
pub fn assert_agreement(engine: &Engine, tallies: &[(String, Tally)], known: &[(&str, &str)]) {
    let version = &engine.info().driver_version;
    let mut complaints = Vec::new();
    for (name, Tally { open, agreed, differences }) in tallies {
        if !differences.is_empty()
            && !known.iter().any(|(driver, known)| version.starts_with(driver) && name.starts_with(known))
        {
            let some: Vec<_> = differences.iter().step_by(differences.len().div_ceil(3)).collect();
            complaints.push(format!("{name}: {} differ, such as {some:#?}", differences.len()));
        }
        if *agreed * 10 <= *open {
            complaints.push(format!("{name}: only {agreed} results were checked, and {open} were not"));
        }
    }
    let total = |count: fn(&Tally) -> usize| tallies.iter().map(|(_, tally)| count(tally)).sum::<usize>();
    let (agreed, open) = (total(|tally| tally.agreed), total(|tally| tally.open));
    println!("{} forms: {agreed} results agree, {open} are left open", tallies.len());
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
