// Each turn of each invocation has two atomics to itself, so program order alone decides every value.
// The result of the operation on the second is unused, which drivers compile to another instruction.
{% from "atomics/program.wgsl" import program %}
@group(0) @binding(2) var<storage> operands: array<{{ T }}, 64>;
@group(0) @binding(3) var<storage, read_write> returned: array<{{ T }}, 64>;

{% call(cells) program(128) %}
    let slot = 16u * turn + lane;
{% if op ~ "" == "load_store" %}
    returned[slot] = atomicLoad(&{{ cells }}[slot]);
    atomicStore(&{{ cells }}[slot], operands[slot]);
    atomicStore(&{{ cells }}[64u + slot], operands[slot]);
{% else %}
    returned[slot] = atomic{{ op | capitalize }}(&{{ cells }}[slot], operands[slot]);
    atomic{{ op | capitalize }}(&{{ cells }}[64u + slot], operands[slot]);
{% endif %}
{% endcall %}
