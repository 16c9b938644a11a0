// Every turn of every invocation applies one operand to cell 1, and again to cell 3 with the result
// unused. Address and operand are uniform and loop-invariant, so a compiler may fold a subgroup's
// operations into one and work out the returned values itself. It may not hoist them.
{% from "atomics/program.wgsl" import program %}
@group(0) @binding(2) var<uniform> operand: {{ T }};
@group(0) @binding(3) var<storage, read_write> returned: array<{{ T }}, {{ 4 * lanes }}>;

{% call(cells) program(5, contended=true) %}
    returned[{{ lanes }}u * turn + lane] = atomic{{ op | capitalize }}(&{{ cells }}[1], operand);
    atomic{{ op | capitalize }}(&{{ cells }}[3], operand);
{% endcall %}
