{#- The entry point of a workgroup of SIZE, which runs `body` once at `place`. The body may use `group` and `lane`. -#}
@group(2) @binding(0) var<uniform> one: u32;
{% if place == "callee" %}
fn callee(group: u32, lane: u32) {
{{- body -}}
}
{% endif %}
@compute @workgroup_size(SIZE)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = id.x;
    {% if place == "main" %}{{ body }}
    {% elif place == "branch" %}if one == 1 { {{- body -}} }
    {% elif place == "switch" %}switch one { case 1: { {{- body -}} } default: {} }
    {% elif place == "loop" %}for (var turn = 0u; turn < one; turn++) { {{- body -}} }
    {% elif place == "continuing" %}var turn = 0u;
    loop { if turn == one { break; } continuing { turn++; {{- body -}} } }
    {% elif place == "callee" %}callee(group, lane);
    {% endif %}
}
