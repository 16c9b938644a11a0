#version 450
layout(local_size_x = 4) in;
layout(binding = 0) uniform Given { uvec4 given; };
layout(binding = 1) buffer Results { uvec4 results[4]; };

uint calls = 0u;

bool is_large(uint n, uint mark) {
    calls += mark;
    return n > 1u;
}

void main() {
    uint n = given[gl_LocalInvocationIndex];
    bool both = (n & 1u) == 1u && is_large(n, 1u);
    bool either = (n & 1u) == 1u || is_large(n, 2u);
    results[gl_LocalInvocationIndex] = uvec4(calls, uint(both), uint(either), 0u);
}
