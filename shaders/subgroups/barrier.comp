#version 450
// Each subgroup's highest invocation passes a value to all its mates, twice, with only subgroup barriers between.
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = {{ size }}) in;
layout(binding = 0) buffer Seen { uvec2 seen[{{ size }}]; };
{% if medium == "shared" -%}
shared uint cells[{{ size }}];
{%- else -%}
layout(binding = 1) coherent buffer Cells { uint cells[{{ size }}]; };
{%- endif %}

void main() {
    uint lane = gl_LocalInvocationIndex;
    uint highest = subgroupMax(lane);
    uvec2 given = seen[lane];
    cells[lane] = given.x + lane;
    subgroupBarrier();
    uint first = cells[highest];
    subgroupBarrier();
    cells[lane] = given.y + lane;
    subgroupBarrier();
    seen[lane] = uvec2(first, cells[highest]) - highest + 1;
}
