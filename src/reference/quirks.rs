//! Finds the [`Quirk`]s that could change a plan's results, from a strict run of it.

use super::code::Shader;
use super::machine::Machine;
use super::{Finding, FindingKind, Garbage, Layout, Quirk};
use crate::plan::Work;

pub const LAYOUT: &str = "no rule says which invocations share a subgroup or a compute quad, or in which lanes";
pub const DIVERGENCE: &str = "without maximal reconvergence, nothing says which invocations run this together: \
    those that diverged may reconverge early, late or never";
pub const PARTED: &str = "without maximal reconvergence, invocations that diverged at a `continue` or a `return` need \
    not reconverge, and this needs them all";
const HALF_FULL: &str = "unless the pipeline has full subgroups, a device may leave lanes of any subgroup inactive";
const RESHADING: &str = "Vulkan may shade a vertex or a fragment more than once";
const SPLIT_QUADS: &str = "a device may shade any pixel of a quad separately, with helper invocations for the others";
const HELPER_VALUE: &str = "an atomic gives a helper invocation an undefined value";

pub fn that_matter(machine: &Machine, shaders: &[Vec<Shader>]) -> Vec<(Quirk, Finding)> {
    let pipelines = machine.plan.pipelines.iter().zip(shaders);
    let (dispatched, drawn): (Vec<_>, Vec<_>) = pipelines.partition(|(it, _)| matches!(it.work, Work::Compute { .. }));
    let layouts = [Layout::Shuffled, Layout::Reversed].map(Quirk::Layout);
    let subgroup_site = dispatched.iter().find_map(|(_, shaders)| shaders[0].subgroup_site);
    let garbage = [Garbage::AllOnes, Garbage::Random].map(Quirk::HelpersGet);
    let splits = [true, false].map(|helpers_join_subgroups| Quirk::SplitsQuads { helpers_join_subgroups });
    let has_subgroups = drawn.iter().any(|(_, shaders)| shaders[1].has_subgroup_operations);
    let candidates: [(&[Quirk], _, _, _); 7] = [
        (&[Quirk::StaysParted], FindingKind::Reconvergence, PARTED, machine.first_parted_barrier),
        (
            &splits[..1 + usize::from(has_subgroups)],
            FindingKind::HelperValue,
            SPLIT_QUADS,
            drawn.iter().find_map(|(_, shaders)| shaders[1].helper_site()),
        ),
        (&layouts, FindingKind::SubgroupLayout, LAYOUT, subgroup_site),
        (&[Quirk::Layout(Layout::HalfFull)], FindingKind::SubgroupLayout, HALF_FULL, subgroup_site),
        (&[Quirk::Diverges], FindingKind::Reconvergence, DIVERGENCE, machine.first_unsettled),
        (
            &garbage,
            FindingKind::HelperValue,
            HELPER_VALUE,
            machine.helper_atomic.filter(|_| machine.helper_hazard.is_some()),
        ),
        (
            &[Quirk::ShadesTwice],
            FindingKind::Reshading,
            RESHADING,
            drawn.iter().flat_map(|(_, it)| *it).find_map(Shader::side_effect),
        ),
    ];
    let mut found = Vec::new();
    for (quirks, kind, message, site) in candidates {
        let Some(site) = site else { continue };
        let finding = Finding { sites: machine.log.site(site).into_iter().collect(), ..Finding::new(kind, message) };
        found.extend(quirks.iter().map(|&quirk| (quirk, finding.clone())));
    }
    found
}
