#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = {{ size }}) in;
layout(binding = 0) buffer Results { uvec2 results[]; };

void main() {
    bool elected = subgroupElect();
    bool lowest = gl_SubgroupInvocationID == subgroupMin(gl_SubgroupInvocationID);
    results[gl_LocalInvocationIndex] = uvec2(subgroupAdd(uint(elected)), uint(elected == lowest));
}
