#version 450
{% if T.name == "u64" %}
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
{% endif %}
layout(binding = 0) buffer Race { {{ T.glsl }} owner; uint winners; };

void main() {
    uint pixel = uint(gl_FragCoord.y) * 4u + uint(gl_FragCoord.x);
    {{ T.glsl }} before = atomicCompSwap(owner, {{ T.glsl }}(0), {{ T.glsl }}(pixel + 1u));
    // What a helper gets back is undefined, and steers nothing here. Its add has no effect.
    atomicAdd(winners, uint(before == {{ T.glsl }}(0)));
}
