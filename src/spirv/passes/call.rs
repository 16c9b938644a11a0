//! Makes a function the whole of a compute shader.

use std::collections::BTreeSet;

use foldhash::HashSet;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel, Op, Word};

use crate::spirv::edit::{Editor, statement};
use crate::spirv::{id_operand, reachable_functions, string_operand};

const ENTRY: &str = "main";

/// Replaces the entry points with one that calls the function in one invocation, and returns its name.
pub fn call(module: &mut dr::Module, function_name: &str) -> Result<String, String> {
    let mut editor = Editor::new(module);
    let (function, result_type) = find_function(&editor, function_name)?;
    let entry = editor.add_function("vkassay_call", |code| {
        code.compute(Op::FunctionCall, result_type, &[function]);
        code.run(Op::Return, &[]);
    });
    let model = ExecutionModel::GLCompute.into();
    editor.module.entry_points = vec![statement(Op::EntryPoint, vec![model, Operand::IdRef(entry), ENTRY.into()])];
    let size = vec![Operand::IdRef(entry), ExecutionMode::LocalSize.into(), 1u32.into(), 1u32.into(), 1u32.into()];
    editor.module.execution_modes = vec![statement(Op::ExecutionMode, size)];
    // This built-in would override LocalSize.
    editor.module.annotations.retain(|note| !note.operands.contains(&BuiltIn::WorkgroupSize.into()));

    let reached = reachable_functions(editor.module, entry);
    let operands = reached.iter().flat_map(|function| function.all_inst_iter()).flat_map(|it| &it.operands);
    let variables: BTreeSet<_> = operands
        .filter_map(Operand::id_ref_any)
        .filter(|&id| editor.global(id).is_some_and(|global| global.class.opcode == Op::Variable))
        .collect();
    // The other functions may need execution modes that left with their entry points.
    let kept: HashSet<_> = reached.iter().map(|function| function.def_id()).collect();
    editor.module.functions.retain(|function| kept.contains(&function.def_id()));
    editor.drop_dangling_notes();
    for variable in variables {
        editor.add_to_interface(0, variable);
    }
    Ok(ENTRY.into())
}

/// The function's id and result type.
fn find_function(editor: &Editor, name: &str) -> Result<(Word, Word), String> {
    // glslang appends the parameter types to a name, after a bracket.
    let mut ids = editor.named(|found| found.split('(').next() == Some(name));
    if ids.is_empty() {
        let entry_points = editor.module.entry_points.iter().filter(|it| string_operand(it, 2) == Some(name));
        ids.extend(entry_points.filter_map(|entry_point| id_operand(entry_point, 1)));
    }
    let functions = editor.module.functions.iter();
    let overloads = functions.filter(|function| function.def_id().is_some_and(|id| ids.contains(&id)));
    match overloads.min_by_key(|function| function.parameters.len()) {
        Some(function) if !function.parameters.is_empty() => {
            Err(format!("`{name}` has parameters, and `call` runs only a function without them"))
        }
        found => found
            .and_then(|function| function.def_id().zip(function.def.as_ref()?.result_type))
            .ok_or_else(|| format!("the shader has no function named `{name}`")),
    }
}
