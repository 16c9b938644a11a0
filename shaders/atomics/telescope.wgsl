// The invocations are dealt out to `spread` cells, and each cell meets every operand once. Each
// invocation records how far it moved a digest of its cell. If each operation returns what the one
// before it stored, the moves add up to the distance from the first value to the last, in any order.
{% from "atomics/program.wgsl" import program %}
@group(0) @binding(2) var<storage> operands: array<{{ T }}, {{ rivals }}>;
@group(0) @binding(3) var<storage, read_write> moves: array<i32, {{ lanes }}>;

fn digest(value: {{ T }}) -> i32 { return i32(bitcast<u32>(value) % 65521u); }

{% call(cells) program(2 * spread, contended=true) %}
    let cell = {{ "0u" if spread == 1 else "lane % " ~ spread ~ "u" }};
    let operand = operands[lane / {{ spread }}u];
    let old = atomic{{ op | capitalize }}(&{{ cells }}[cell], operand);
    atomic{{ op | capitalize }}(&{{ cells }}[{{ spread }}u + cell], operand);
    moves[lane] = digest({{ op.stores }}) - digest(old);
{% endcall %}
