#version 450
// Plain and atomic accesses to one word by one invocation, which WGSL's types do not allow.
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 8) in;
{% if space == "workgroup" %}
shared uint cells[8];
{% else %}
layout(binding = 0, std430) buffer Cells { uint cells[8]; };
{% endif %}
layout(binding = 1, std430) readonly buffer Inputs { uint first; uint operand; uint later; };
layout(binding = 2, std430) buffer Seen { uvec4 seen[8]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    cells[lane] = first;
    uint returned = {{ op.call }};
    uint after = cells[lane];
    cells[lane] = later;
    uint loaded = atomicLoad(cells[lane], gl_ScopeWorkgroup, 0, 0);
    atomicStore(cells[lane], operand, gl_ScopeWorkgroup, 0, 0);
    seen[lane] = uvec4(returned, after, loaded, cells[lane]);
}
