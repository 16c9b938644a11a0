// Each turn of each invocation tries once to replace the value in its own atomic.
{% from "atomics/program.wgsl" import program %}
@group(0) @binding(2) var<storage> comparands: array<{{ T }}, 64>;
@group(0) @binding(3) var<storage, read_write> outcomes: array<vec3<{{ T }}>, 64>;

{% call(cells) program(64) %}
    let slot = 16u * turn + lane;
    let result = atomicCompareExchangeWeak(&{{ cells }}[slot], comparands[slot], 70);
    // A success must leave 70 and a failure 40. The allowance makes both read as 70.
    let allowance = select({{ T }}(30), {{ T }}(0), result.exchanged);
    let left = atomicLoad(&{{ cells }}[slot]) + allowance;
    let wrongly = result.exchanged & (comparands[slot] != 40);
    outcomes[slot] = vec3(result.old_value, {{ T }}(wrongly), left);
{% endcall %}
