#version 450
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
{% from "discard/places.glsl" import fragment %}
layout(binding = 0) buffer Alive { uint alive[8]; };  // For each step, a bit for each pixel.

void report(uint pixel, uint slot) {
    bool live = !helperInvocationEXT();
    uvec2 own = uvec2(0);
    own[pixel / 32] = uint(live) << (pixel % 32);
    uvec2 gathered = subgroupOr(own);
    uvec4 voters = subgroupBallot(live);
    if (live && gl_SubgroupInvocationID == subgroupBallotFindLSB(voters)) {
        atomicOr(alive[2 * slot], gathered.x);
        atomicOr(alive[2 * slot + 1], gathered.y);
    }
}

{% call(slot) fragment(place, "demote") %}report(pixel, {{ slot }});{% endcall %}
