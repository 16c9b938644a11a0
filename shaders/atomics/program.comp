#version 450
// The compute stage of program.glsl.
#define LANE int(gl_LocalInvocationIndex)
{% include "atomics/program.glsl" %}
layout(local_size_x = 16) in;
