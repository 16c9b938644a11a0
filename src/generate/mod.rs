//! A seed → a random program and its inputs. `docs/fuzzing.md` says why each has one right answer.
//!
//! ```text
//! Sequence ─► Recipe ─► Swarm ─► build/ ─► Tree ─► without some statements ─► Shell ─► WGSL
//! ```
//!
//! Users keep programs' ids in baselines. Any change to the choices here gives those ids other programs, so it needs a
//! line in the changelog. A test pins a digest of the first programs.

mod build;
mod dice;
mod kind;
mod recipe;
mod region;
mod sequence;
mod shell;
mod swarm;
mod tree;
mod types;

use crate::plan::Stage;
use crate::spirv::sites::{self, CONTINUE, Context, Contexts, INITIALIZER, Site, Sites};
use build::Variable;
use dice::Dice;
pub use kind::Cell;
pub use recipe::Recipe;
use region::{Role, Space};
pub use sequence::Sequence;
pub use shell::NUMBERS;
use shell::Shell;
use swarm::Swarm;
pub use swarm::{Depth, Draw, Launch};
use tree::{Census, Tree};

pub struct Program {
    swarm: Swarm,
    tree: Tree,
    census: Census,
    variables: Vec<Variable>,
    /// For its random inputs.
    pub data_seed: u32,
}

/// A resource that starts with random values, and that the program changes.
pub struct Memory {
    pub path: String,
    /// `None` for an array.
    pub image_size: Option<[u32; 2]>,
}

impl Program {
    pub fn new(recipe: &Recipe) -> Self {
        let mut dice = Dice::new(recipe.seed, recipe.number);
        let (data_seed, mut swarm) = (dice.word(), Swarm::draw(&mut dice, recipe.aim.as_ref()));
        let build::Built { main, callees, variables } =
            build::build(dice, &swarm, recipe.aim.as_ref(), shell::exit(&swarm));
        let mut tree = Tree { main, callees, contexts: shader_contexts(&swarm) };
        // Decided for the whole program, so that leaving statements out changes nothing else.
        swarm.lowering.retain(|&(key, _)| key != "optimize" || !tree.census().sites.iter().any(breaks_spirv_opt));
        let is_unwanted = |site: &Site| recipe.without.iter().any(|pattern| pattern.matches(site));
        if !recipe.without.is_empty() {
            tree.retain(&mut |_, _, sites| !sites.iter().any(is_unwanted));
        }
        let mut census = tree.census();
        // This one site comes from a lowering, and not from a statement.
        let initializer = Site { operation: INITIALIZER.into(), contexts: tree.contexts.with(Context::Workgroup) };
        swarm.lowering.retain(|&(key, _)| key != "workgroup_init" || !is_unwanted(&initializer));
        if swarm.lowering_of("workgroup_init").is_some() && census.regions.iter().any(|it| it.space == Space::Workgroup)
        {
            census.sites.insert(initializer);
        }
        Self { swarm, tree, census, variables, data_seed }
    }

    fn shell(&self) -> Shell<'_> {
        Shell { swarm: &self.swarm, tree: &self.tree, census: &self.census, variables: &self.variables }
    }

    pub fn wgsl(&self) -> String {
        self.shell().wgsl()
    }

    pub fn launch(&self) -> Launch {
        self.swarm.launch
    }

    /// The keys and values of `[lowering]`.
    pub fn lowering(&self) -> &[(&'static str, &'static str)] {
        &self.swarm.lowering
    }

    pub fn memory(&self) -> impl Iterator<Item = Memory> {
        let regions = self.census.regions.iter().filter(|it| it.space != Space::Workgroup && it.role != Role::Tickets);
        regions
            .map(|it| Memory { path: it.path(), image_size: (it.space == Space::Image).then(|| it.size(&self.swarm)) })
    }

    /// Whether it reads the buffer `numbers`, whose member `nK` must hold K.
    pub fn has_numbers(&self) -> bool {
        !self.swarm.has_known_numbers
    }

    /// Whether it writes the buffer `results`.
    pub fn has_results(&self) -> bool {
        shell::has_results(&self.swarm)
    }

    /// Whether it writes the buffer `ticket_errors`, which must stay zero.
    pub fn has_tickets(&self) -> bool {
        self.shell().tickets().next().is_some()
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.census.cells.iter()
    }

    /// Those that a recipe can leave out. They are as naga writes them, before any optimisation.
    pub fn sites(&self) -> &Sites {
        &self.census.sites
    }

    pub fn statements(&self) -> usize {
        self.census.statements
    }
}

/// Two bugs in `docs/findings.md`. Each can make a continue construct invalid.
fn breaks_spirv_opt(site: &Site) -> bool {
    site.contexts.has(Context::Continuing) && (site.is("kill") || site.operation == CONTINUE)
}

fn shader_contexts(swarm: &Swarm) -> Contexts {
    let own = match swarm.launch {
        Launch::Dispatch { size, .. } => sites::workgroup_contexts(size),
        Launch::Draw(draw) => Contexts::default().with_each([
            (Context::EarlyTests, draw.depth == Some(Depth::Early)),
            (Context::Multisampled, draw.samples > 1),
        ]),
    };
    own.with_each([
        (Context::Compute, swarm.launch.stage() == Stage::Compute),
        (Context::Fragment, swarm.launch.stage() == Stage::Fragment),
        (Context::VulkanModel, swarm.lowering_of("memory").is_some()),
    ])
}
