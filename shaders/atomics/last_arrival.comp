#version 450
// Each invocation writes its payload and then checks in. The last to check in adds up all payloads.
{% include "atomics/ordering.glsl" %}
layout(binding = 2, std430) readonly buffer Terms { uint terms[{{ lanes }}]; };
layout(binding = 3, std430) buffer Total { uint total; };

void main() {
    START;
    uint lane = gl_GlobalInvocationID.x;
    payload[lane] = terms[lane];
    FENCE(RELEASE);
    uint before = atomicAdd(flags[0], 1u, ORDER(BOTH));
    FENCE(ACQUIRE);
    if (before == {{ lanes - 1 }}u) {
        uint sum = 0u;
        for (uint other = 0u; other <= before; other++) { sum += payload[other]; }
        atomicAdd(total, sum);
    }
}
