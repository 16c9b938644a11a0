// Each turn of each invocation takes its own atomic through every operation in a row. Each returns
// what the one before it stored, so one that is dropped, doubled or moved shows in all that follow.
{% from "atomics/program.wgsl" import program %}
@group(0) @binding(2) var<storage> operands: array<{{ T }}, 8>;
@group(0) @binding(3) var<storage, read_write> returned: array<array<vec4<{{ T }}>, 2>, 64>;

{% call(cells) program(64) %}
    let slot = 16u * turn + lane;
    let cell = &{{ cells }}[slot];
    returned[slot][0] = vec4(atomicAdd(cell, operands[0]), atomicXor(cell, operands[1]),
                             atomicSub(cell, operands[2]), atomicOr(cell, operands[3]));
    returned[slot][1] = vec4(atomicAnd(cell, operands[4]), atomicMin(cell, operands[5]),
                             atomicMax(cell, operands[6]), atomicExchange(cell, operands[7]));
{% endcall %}
