#version 450
// Runs the case's `program` in 16 invocations, each with its own LANE.
#define LANE gl_LocalInvocationIndex
{% include program %}
layout(local_size_x = 16) in;
