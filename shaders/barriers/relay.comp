#version 450
{#- The relay of relay.wgsl, for the barriers and the control flow that WGSL cannot spell.
    `sync.code` is the barrier, and `sync.medium` says where the cells lie. #}
#extension GL_KHR_memory_scope_semantics : require
{{ "#pragma use_vulkan_memory_model" if vulkan_model | default(false) else "" }}
const uint SIZE = {{ size }};
layout(local_size_x = {{ size }}) in;
layout(binding = 0) readonly buffer Numbers { uint numbers[4]; };
layout(binding = 1) buffer Trails { uint trails[4][SIZE]; };

{% set qualifier = sync.qualifier | default("coherent") -%}
layout(binding = 3, r32ui) {{ qualifier }} uniform uimage2D texels;
{% if sync.medium == "image" -%}
#define LOAD imageLoad(texels, ivec2(slot, gl_WorkGroupID.x)).r
#define STORE imageStore(texels, ivec2(slot, gl_WorkGroupID.x), uvec4(trail))
{% elif sync.medium == "buffer" -%}
layout(binding = 2) {{ qualifier }} buffer Cells { uint cells[4][SIZE]; };
#define LOAD cells[gl_WorkGroupID.x][slot]
#define STORE LOAD = trail
{% else -%}
shared uint cells[SIZE];
#define LOAD cells[slot]
#define STORE LOAD = trail
{% endif -%}

#define RELEASE(scope, storage, extra) memoryBarrier(scope, storage, gl_SemanticsRelease | extra)
#define ACQUIRE(scope, storage, extra) memoryBarrier(scope, storage, gl_SemanticsAcquire | extra)
#define WAIT controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0)
#define BARRIER(scope, storage, extra) \
    controlBarrier(gl_ScopeWorkgroup, scope, storage, gl_SemanticsAcquireRelease | extra)
#define LEG(digit) ({{ sync.code }}, slot = SIZE - 1 - slot, trail = LOAD * 10 + (digit), STORE)

uint slot, trail;

{{ form.functions | default("") }}

void main() {
    uint n = numbers[gl_WorkGroupID.x];
    slot = gl_LocalInvocationIndex;
    trail = n + 1;
    STORE;
    {{ form.code | indent(4) }}
    trails[gl_WorkGroupID.x][gl_LocalInvocationIndex] = trail;
}
