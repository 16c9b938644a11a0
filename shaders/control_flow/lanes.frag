#version 450
// Runs the case's `program` on the 4 by 4 target, each pixel with its own LANE. A helper beyond the edge stays below 16.
#define LANE ((uint(gl_FragCoord.y) * 4u + uint(gl_FragCoord.x)) & 15u)
{% include program %}
