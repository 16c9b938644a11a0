{# A whole shader round the caller's statements, which get the name of `length` atomics of type T.
   The case gives `space`, `place` (see places.wgsl), `lanes` and either `size` (of a workgroup) or
   `stage` and `width` (of the target). The atomics start from `cells` and end there in either space.
   Without `contended`, atomic n belongs to lane n % size, and no barrier is needed. #}
{% from "atomics/places.wgsl" import callees, site %}

{% macro program(length, contended=false) %}
{% set staged = space == "workgroup" %}
{% set body = caller("staged" if staged else "cells") %}
{% if staged %}
@group(0) @binding(0) var<storage, read_write> cells: array<{{ T }}, {{ length }}>;
var<workgroup> staged: array<atomic<{{ T }}>, {{ length }}>;
{% else %}
@group(0) @binding(0) var<storage, read_write> cells: array<atomic<{{ T }}>, {{ length }}>;
{% endif %}
@group(0) @binding(1) var<storage> runs: array<u32, {{ lanes }}>;
{{ callees(body) }}
{% if stage is not defined %}
@compute @workgroup_size({{ size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let lane = id.x;
{% if staged %}
    let stride = {{ size }}u * groups.x;  // Not a constant: an unrolled copy takes long to compile.
    for (var n = lane; n < {{ length }}u; n += stride) { atomicStore(&staged[n], cells[n]); }
    {{ "workgroupBarrier();" if contended else "" }}
{% endif %}
{{ site(body) }}
{% if staged %}
    {{ "workgroupBarrier();" if contended else "" }}
    for (var n = lane; n < {{ length }}u; n += stride) { cells[n] = atomicLoad(&staged[n]); }
{% endif %}
}
{% elif stage == "fragment" %}
@fragment
fn main(@builtin(position) at: vec4f) {
    // A helper beyond the target's edge takes the lane of a real fragment, where its writes would show.
    let lane = (u32(at.y) * {{ width }}u + u32(at.x)) % {{ lanes }}u;
{{ site(body) }}
}
{% else %}
@vertex
fn corner(@builtin(vertex_index) lane: u32) -> @builtin(position) vec4f {
{{ site(body) }}
    return vec4f(f32(lane % 2u), f32(lane % 3u) / 2.0, 0.0, 1.0);
}

@fragment
fn main() -> @location(0) f32 { return 1.0; }
{% endif %}
{% endmacro %}
