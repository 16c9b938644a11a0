// Operations that leave the same value however often they run, each turn on an atomic of its own.
{% from "atomics/program.wgsl" import program %}
@group(0) @binding(2) var<storage> operands: array<{{ T }}, 64>;

{% call(cells) program(64) %}
    let slot = 16u * turn + lane;
    atomic{{ "Store" if op == "load_store" else op | capitalize }}(&{{ cells }}[slot], operands[slot]);
{% endcall %}
