//! Cuts a naga module down to the one entry point that a request runs.

use naga::compact::{KeepUnused, compact};
use naga::{AddressSpace, Block, EntryPoint, Expression, Function, Module, ShaderStage, Span, Statement};

use crate::plan::Stage;
use crate::shader::{Entry, Error};

/// WGSL keeps names that start with two underscores from its users, so this one is free.
const CALLER: &str = "__call";

pub(super) fn stage(entry: &EntryPoint) -> Option<Stage> {
    match entry.stage {
        ShaderStage::Compute => Some(Stage::Compute),
        ShaderStage::Vertex => Some(Stage::Vertex),
        ShaderStage::Fragment => Some(Stage::Fragment),
        _ => None,
    }
}

/// Returns the entry point that is left.
pub(super) fn isolate(module: &mut Module, entry: &Entry, watch: &[String]) -> Result<(String, Stage), Error> {
    let (name, stage) = match entry {
        Entry::Named(name, stage) => (name.clone(), *stage),
        Entry::Call(function) => {
            let caller = caller(module, function)?;
            module.entry_points.push(caller);
            (CALLER.into(), Stage::Compute)
        }
    };
    module.entry_points.retain(|found| found.name == name);
    if let ([entry], Stage::Compute) = (&mut module.entry_points[..], stage) {
        // `_ = &variable` keeps a watched variable, and its initial value, though no code touches it.
        for (handle, variable) in module.global_variables.iter() {
            if let Some(name) = variable.name.as_ref().filter(|name| watch.contains(name))
                && matches!(variable.space, AddressSpace::Private | AddressSpace::WorkGroup)
            {
                let pointer = entry.function.expressions.append(Expression::GlobalVariable(handle), Span::UNDEFINED);
                entry.function.named_expressions.insert(pointer, name.clone());
            }
        }
    }
    compact(module, KeepUnused::No);
    Ok((name, stage))
}

fn caller(module: &Module, name: &str) -> Result<EntryPoint, Error> {
    let Some(callee) = module.functions.fetch_if(|function| function.name.as_deref() == Some(name)) else {
        return Err(Error::request(match module.entry_points.iter().any(|entry| entry.name == name) {
            true => format!("`{name}` is an entry point, which takes `dispatch` or `draw` and not `call`"),
            false => format!("the shader has no function `{name}`"),
        }));
    };
    if !module.functions[callee].arguments.is_empty() {
        return Err(Error::request(format!("`{name}` has parameters, so `call` cannot run it")));
    }
    let mut function = Function { name: Some(CALLER.into()), ..Function::default() };
    let returns = module.functions[callee].result.is_some();
    let result = returns.then(|| function.expressions.append(Expression::CallResult(callee), Span::UNDEFINED));
    function.body = Block::from_vec(vec![
        Statement::Call { function: callee, arguments: Vec::new(), result },
        Statement::Return { value: None },
    ]);
    Ok(EntryPoint {
        name: CALLER.into(),
        stage: ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: [1; 3],
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    })
}
