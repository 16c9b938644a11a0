#version 450
{% if T.name == "u64" %}
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
{% endif %}
layout(binding = 0) buffer Race { {{ T.glsl }} owners[4]; uint winners[4]; };

void main() {
    uvec2 at = uvec2(gl_FragCoord.xy) % 4u;  // A helper beyond the edge stays in bounds.
    uint pixel = at.y * 4u + at.x, quad = at.y / 2u * 2u + at.x / 2u;
    {{ T.glsl }} before = atomicCompSwap(owners[quad], {{ T.glsl }}(0), {{ T.glsl }}(pixel + 1u));
    // What a helper gets back is undefined, and steers nothing here. Its add has no effect.
    atomicAdd(winners[quad], uint(before == {{ T.glsl }}(0)));
}
