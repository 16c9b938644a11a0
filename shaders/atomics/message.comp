#version 450
// Each invocation writes its payload and raises its flag, then looks once at the flag of another.
{% include "atomics/ordering.glsl" %}
layout(binding = 2, std430) readonly buffer Terms { uint terms[{{ lanes }}]; };
layout(binding = 3, std430) buffer Seen { uvec2 seen[{{ lanes }}]; };

uint look(uint lane) {
    uint flag = atomicLoad(flags[lane], ORDER(ACQUIRE));
    FENCE(ACQUIRE);
    if (flag == 0u) { return 0u; }
    return payload[lane] == terms[lane] ? flag : 99u;
}

void main() {
    START;
    uint lane = gl_GlobalInvocationID.x;
    payload[lane] = terms[lane];
    FENCE(RELEASE);
    atomic{{ op | capitalize }}(flags[lane], 5u, ORDER(RELEASE));
    seen[lane] = uvec2(look(lane), look((lane + 37u) % {{ lanes }}u));
}
