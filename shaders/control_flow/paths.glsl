// The GLSL form of paths.wgsl: records the path that `shape.code` takes, one hex digit a step, then F.
layout(binding = 0) uniform Given { uvec4 given; };
layout(binding = 1) buffer Traces { uvec2 traces[16]; };
uvec2 trace = uvec2(0);

uint note(uint digit) {
    trace = uvec2(trace.x << 4 | trace.y >> 28, trace.y << 4 | digit);
    return digit;
}

bool test(uint digit, bool holds) {
    note(digit);
    return holds;
}

{{ shape.functions | default('') }}
void walk(uint n) {
{{ shape.code | trim | indent(4, true) }}
    note(0xF);
}

void main() {
    walk(given[LANE & 3u]);
    traces[LANE] = trace;
}
