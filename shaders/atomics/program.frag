#version 450
// The fragment stage of program.glsl, for a target of 4 by 4.
#define LANE (int(gl_FragCoord.y) % 4 * 4 + int(gl_FragCoord.x) % 4)
{% include "atomics/program.glsl" %}
